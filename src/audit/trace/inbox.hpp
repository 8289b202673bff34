#pragma once

#include <unordered_map>

#include "audit/trace/clues.hpp"

namespace sealbus::audit {

/// A message that an agent was handed.
struct Received {
  Id id;
  Id handover;
  /// The session whose exposure it raised. An attachment counts in that of the message that brought it.
  Id session;
  /// How well it matches the clues.
  std::size_t score = 0;
  /// False for a bare reference.
  bool read = true;
  /// Whether the agent's memory still held it.
  bool in_reach = true;
};

/// Searches what agents were handed, from the newest back, within one budget for the whole trace.
class Inbox {
 public:
  enum class Keep : std::uint8_t { all, matching };

  Inbox(Records& records, const Clues& clues, Keep keep) : records_(records), clues_(clues), keep_(keep) {}

  /// What its sender had been handed by then, each message once: first those that it read and that best match
  /// the clues, then the most recent.
  std::vector<Received> before(const state::Logged& message);

  /// False once a search has stopped short of an agent's oldest message.
  [[nodiscard]] bool is_complete() const { return complete_; }

 private:
  const std::vector<Received>& contents(Id handover);
  /// Calls take(message, score) for each.
  template <typename Take>
  void read(const flatbuffers::Vector<const fb::Run*>* runs, Take take);

  Records& records_;
  const Clues& clues_;
  Keep keep_;
  std::unordered_map<Id, std::vector<Received>> contents_;
  std::size_t spent_ = 0;
  bool complete_ = true;
};

}  // namespace sealbus::audit
