#pragma once

#include <filesystem>
#include <map>

#include "policy/policy.hpp"
#include "state/state.hpp"
#include "store/remains.hpp"

namespace sealbus::recovery {

/// What a restore or a salvage did, for the operator.
struct Rewind {
  struct Loss {
    /// The ids from `first` up to, but without, `end`. An `end` of none means that nobody knows.
    Id first;
    Id end;
    std::string why;
  };

  std::uint32_t epoch = 0;
  Id first_id = Id::none;
  std::vector<Loss> losses;
  /// The lost entries that could still be read, by their kinds, and the messages in them.
  std::map<std::string, std::uint64_t> lost_entries;
  std::uint64_t lost_messages = 0;
  /// Those that were repeated in the new epoch.
  std::map<std::string, std::uint64_t> carried;
  bool exposure_is_assumed = false;
  std::vector<Id> unknown_commands;
  std::size_t closed_sessions = 0;
  std::vector<std::string> damage;
  /// Where the replaced database is kept, if there was one.
  std::filesystem::path replaced;
};

/// Turns a state that has lost part of its past into one that is safe to serve.
class Rewinder {
 public:
  Rewinder(state::State& state, Time now, Rewind& report) : state_(state), now_(now), report_(report) {}

  /// Moves the ids past `used` and past all that the clock says could have been handed out, pauses commands
  /// and ends the sessions. The rest may follow this.
  void start_epoch(fb::Rewind cause, Id used);

  /// Counts a lost entry, and repeats what must not be forgotten: revocations, removals, tags, recalls,
  /// erasures and idempotency keys. Agents and keys are added, and recalls lifted, only if the entry
  /// `is_trusted` to be from this bus's own past.
  void learn_from(const store::Remains& remains, Id id, wire::Buffer entry, bool is_trusted);
  /// For a state whose log does not tell all, since retention has trimmed it. It only takes rights away.
  void learn_from_views(state::State& from);
  void copy_exposure(state::State& from);
  /// For when nobody knows what the agents have read and the tools have stored.
  void assume_exposure(const policy::Policy& policy);

 private:
  void close_sessions();
  void copy_stores(state::State& from, state::Exposure fb::StoredT::*part);
  void spend_keys(const state::Tree& tree);
  void repeat_erasure(const store::Remains& remains, Id id, fb::ErasedT erased);
  void repeat_recall(const fb::RecallOpenedT& terms);
  [[nodiscard]] bool must_repeat(fb::EventUnion& event, bool is_trusted);
  void repeat(const fb::EventUnion& event);

  state::State& state_;
  Time now_;
  Rewind& report_;
};

}  // namespace sealbus::recovery
