#pragma once

#include "state/amendments.hpp"
#include "state/cache.hpp"
#include "state/horizon.hpp"
#include "state/storage.hpp"
#include "state/tree.hpp"

namespace sealbus::state {

/// The ordered entries, and the payloads that go with them. Recent ones are served from memory.
class Log {
 public:
  explicit Log(Storage& storage);

  /// The id that the next entry will get.
  [[nodiscard]] Id next() const { return next_; }

  /// The entry that holds `id`: read it with root<fb::Entry>().
  std::optional<wire::Buffer> entry(Id id);
  /// The tree that holds `id`, or null if its entry is something else. Its rulings have the tags that were
  /// added until now: ask again after a Tagged event.
  TreePtr tree(Id id);
  std::optional<Logged> message(Id id);
  /// For an id that is known to be a message's.
  Logged at(Id id) { return {tree(id), leaf_of(id)}; }
  /// A payload that is gone reads as empty: `horizon.is_erased` tells the two apart.
  Bodies bodies(const Tree& tree);

  /// Leaves the ids before `next` unused. Another entry must follow in the same batch.
  void skip_to(Id next) { next_ = std::max(next_, next); }
  Id append(std::string_view entry);
  TreePtr append_tree(wire::Buffer entry, const wire::Column& bodies);
  /// Applies the event of the entry `entry`.
  void amend(Id entry, const fb::TaggedT& tagged);
  /// Takes a tag off every message, for good.
  void withdraw(std::string_view tag);
  [[nodiscard]] const Tags& withdrawn() const { return amendments_.withdrawn(); }

  // Only retention and erasure take anything back.
  void erase_payload(const Logged& message);
  void expire_payloads(const Tree& tree);
  /// For an entry whose quotes have been blotted out.
  void replace(Id id, std::string_view entry);
  void trim(Id id);
  /// Up to `most` of the entries that were kept behind the horizon, from `first` on.
  std::vector<std::pair<Id, wire::Buffer>> kept(Id first, std::size_t most);
  /// Makes an empty log begin where another has been trimmed to.
  void begin_at(const Horizon& other);

  /// Behind it, any id finds a message that stands in for whatever was there: see `trimmed_tree`.
  Horizon horizon;

 private:
  void put_bodies(Id tree, const wire::Column& bodies);

  Storage& storage_;
  Amendments amendments_{storage_};
  Id next_{ids_per_entry};
  Cache<TreePtr> trees_;
  Cache<Bodies> bodies_;
};

}  // namespace sealbus::state
