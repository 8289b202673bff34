#pragma once

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/text.hpp"

namespace sealbus::core {

/// The commands that wait for one tool. Their callers take turns, and each caller's stay in order.
class FairQueue {
 public:
  using Place = std::pair<std::uint64_t, Id>;

  void add(Id command, const std::string& caller) {
    const auto [turn, is_new] = turn_of_.try_emplace(command);
    if (!is_new) return;
    auto& last = last_turns_[caller];
    turn->second = last = std::max(last, current_turn_) + 1;
    places_.emplace(last, command);
  }

  void remove(Id command) {
    const auto turn = turn_of_.extract(command);
    if (turn.empty()) return;
    places_.erase({turn.mapped(), command});
    if (places_.empty()) last_turns_.clear();
  }

  /// A command in this place has been served, so newcomers join after its turn.
  void advance_to(const Place& place) { current_turn_ = std::max(current_turn_, place.first); }

  [[nodiscard]] auto begin() const { return places_.begin(); }
  [[nodiscard]] auto end() const { return places_.end(); }
  [[nodiscard]] std::size_t size() const { return places_.size(); }
  [[nodiscard]] bool empty() const { return places_.empty(); }

 private:
  std::set<Place> places_;
  std::unordered_map<Id, std::uint64_t> turn_of_;
  TextMap<std::uint64_t> last_turns_;
  std::uint64_t current_turn_ = 0;
};

}  // namespace sealbus::core
