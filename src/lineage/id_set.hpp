#pragma once

#include <cstdint>
#include <unordered_map>

#include "base/ids.hpp"

namespace sealbus::lineage {

/// A set of ids in which neighbours share a word, so that whole trees take under a byte a message.
class IdSet {
 public:
  /// False if it was there already.
  bool insert(Id id) {
    auto& word = words_[raw(id) / width];
    const bool is_new = (word & bit_of(id)) == 0;
    word |= bit_of(id);
    return is_new;
  }

  [[nodiscard]] bool contains(Id id) const {
    const auto word = words_.find(raw(id) / width);
    return word != words_.end() && (word->second & bit_of(id)) != 0;
  }

 private:
  static constexpr std::uint64_t width = 64;
  static std::uint64_t bit_of(Id id) { return std::uint64_t{1} << (raw(id) % width); }

  std::unordered_map<std::uint64_t, std::uint64_t> words_;
};

}  // namespace sealbus::lineage
