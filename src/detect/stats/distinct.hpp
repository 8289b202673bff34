#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "detect/stats/minute.hpp"

namespace sealbus::detect {

/// Estimates how many different keys a sliding hour had, in fixed space, by linear counting: each key marks
/// one slot, and the share left empty gives the number. Keys must be digests. It tops out near 3,200.
struct Distinct {
  static constexpr std::size_t slots = 512;

  void add(Minute now, std::uint64_t key) {
    marked.resize(slots);
    marked[key % slots] = now;
  }

  [[nodiscard]] std::uint32_t estimate(Minute now) const {
    std::size_t full = 0;
    for (const Minute minute : marked) full += is_within(minute, now, an_hour) ? 1 : 0;
    const auto empty = static_cast<double>(std::max<std::size_t>(slots - full, 1));
    return std::lround(slots * std::log(slots / empty));
  }

  /// When each slot was last marked.
  std::vector<Minute> marked;
};

}  // namespace sealbus::detect
