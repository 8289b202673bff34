#pragma once

#include <functional>

#include "state/chain.hpp"
#include "state/indexes.hpp"
#include "state/log.hpp"
#include "state/sidings.hpp"
#include "state/views.hpp"

namespace sealbus::state {

/// A whole tree whose signature has been verified.
struct Submission {
  wire::Seal seal;
  wire::Column headers;
  wire::Column bodies;
  std::span<const Digest> digests;
};

/// One message of a submission, with the id that it is about to get.
struct Envelope {
  Id id;
  const std::string& sender;
  wire::Header header;
  std::string_view payload;
};

/// Fills in a ruling that starts out as `allowed`.
using Rule = std::function<void(const Envelope&, Ruling&)>;

enum class Access : std::uint8_t { none, reference, full };

/// Is shown each new entry, and changes nothing.
class Observer {
 public:
  virtual void saw(const Tree& tree) = 0;
  virtual void saw(Id id, const fb::EventUnion& event) = 0;

 protected:
  ~Observer() = default;
};

/// All that the broker remembers. Recording an event is the only way to change it.
class State {
 public:
  explicit State(Storage& kept)
      : storage(kept), log(kept), chain(kept, log), indexes(kept), sidings(kept), views(kept) {
    hide_withdrawn_tags();
  }

  /// Appends any event but Published, applies it, and returns its id.
  Id record(Time now, const fb::EventUnion& event);

  /// Rules on each message and applies the ruling before the next is judged, then appends the tree.
  TreePtr publish(Time now, const Submission& submission, const Rule& rule);

  /// How much of a message the agent has seen, by sending it or being handed it.
  Access access(std::string_view agent, const Logged& message);
  /// A renewal is also revoked along with any key that it came from.
  [[nodiscard]] bool is_revoked(const fb::KeyT& key);
  [[nodiscard]] bool is_revoked(identity::KeyId key);

  /// Makes the views leave out the tags that the log has withdrawn, however many rows still hold them.
  void hide_withdrawn_tags();

  /// For what is kept beside the log and its views, such as the profiles that detection learns.
  Storage& storage;
  Log log;
  Chain chain;
  Indexes indexes;
  Sidings sidings;
  Views views;
  Observer* observer = nullptr;

 private:
  wire::Builder builder_;
};

/// Wraps an event, such as an fb::HandedT, for `State::record`.
template <typename Event>
fb::EventUnion event(Event native) {
  fb::EventUnion wrapped;
  wrapped.Set(std::move(native));
  return wrapped;
}

}  // namespace sealbus::state
