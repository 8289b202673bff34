#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sealbus::detect {

/// The entries for the most recently used keys, oldest first.
template <typename Entry, std::size_t capacity>
struct Recent {
  /// A key that it does not have gets a blank entry, if need be in place of the oldest.
  Entry& touch(std::uint64_t key) {
    const auto known =
        std::find_if(entries.rbegin(), entries.rend(), [&](const Entry& entry) { return entry.key == key; });
    if (known != entries.rend()) {
      std::rotate(known.base() - 1, known.base(), entries.end());
      return entries.back();
    }
    if (is_full()) entries.erase(entries.begin());
    return entries.emplace_back(Entry{.key = key});
  }

  [[nodiscard]] bool is_full() const { return entries.size() >= capacity; }

  std::vector<Entry> entries;
};

}  // namespace sealbus::detect
