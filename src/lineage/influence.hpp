#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "sealbus/message.hpp"

namespace sealbus::lineage {

/// The affected messages that reached one place, by the id of the moment at which each did.
class Arrivals {
 public:
  void add(Id moment, Id message) { messages_.emplace(moment, message); }

  /// Moves `latest`, a moment and its message, on to the last arrival between it and `end`, if there is one.
  void advance(std::pair<Id, Id>& latest, Id end) const {
    const auto after = messages_.lower_bound(end);
    if (after != messages_.begin() && std::prev(after)->first > latest.first) latest = *std::prev(after);
  }

 private:
  std::map<Id, Id> messages_;
};

/// The affected messages that one agent read.
class AgentMemory {
 public:
  void add(Id moment, Id session, Id message);
  /// The last that it read between the two moments, in one of these sessions. Id::none if there is none.
  [[nodiscard]] Id latest_in(const std::vector<Id>& sessions, Id cleared, Id end) const;
  [[nodiscard]] Id latest(Id cleared, Id end) const;

 private:
  Arrivals all_;
  std::unordered_map<Id, Arrivals> by_session_;
};

/// The affected commands that touched one store.
class StoreMemory {
 public:
  void add(Id moment, const std::string& key, Id command) { by_key_[key].add(moment, command); }
  /// The last between the two moments at this key, above it or below it. Id::none if there is none.
  [[nodiscard]] Id latest(std::string_view key, Id cleared, Id end) const;

 private:
  std::map<std::string, Arrivals, std::less<>> by_key_;
};

}  // namespace sealbus::lineage
