#pragma once

#include <unordered_map>

#include "sealbus/message.hpp"

namespace sealbus::state {

/// Keeps recently used values within a budget of bytes, in two generations.
template <typename Value>
class Cache {
 public:
  explicit Cache(std::size_t budget) : budget_(budget) {}

  /// The pointer lasts until the next call.
  const Value* find(Id id) {
    if (const auto young = young_.find(id); young != young_.end()) return &young->second.value;
    auto old = old_.extract(id);
    return old ? &insert(id, std::move(old.mapped().value), old.mapped().bytes) : nullptr;
  }

  const Value& insert(Id id, Value value, std::size_t bytes) {
    if (young_bytes_ > budget_ / 2) {
      old_.clear();
      old_.swap(young_);
      young_bytes_ = 0;
    }
    young_bytes_ += bytes + overhead;
    return young_.insert_or_assign(id, Item{std::move(value), bytes}).first->second.value;
  }

  void clear() {
    young_.clear();
    old_.clear();
    young_bytes_ = 0;
  }

  void erase(Id id) {
    young_.erase(id);
    old_.erase(id);
  }

 private:
  static constexpr std::size_t overhead = 1024;

  struct Item {
    Value value;
    std::size_t bytes = 0;
  };

  std::size_t budget_;
  std::size_t young_bytes_ = 0;
  std::unordered_map<Id, Item> young_;
  std::unordered_map<Id, Item> old_;
};

}  // namespace sealbus::state
