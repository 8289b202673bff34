#pragma once

#include <algorithm>
#include <vector>

#include "detect/stats/minute.hpp"

namespace sealbus::detect {

constexpr std::uint32_t saturating_sum(std::uint32_t left, std::uint32_t right) {
  return left + std::min(right, UINT32_MAX - left);
}

struct Tally {
  Minute minute = 0;
  std::uint32_t count = 0;
};

/// Counts over a sliding hour, by the minute.
struct Window {
  void add(Minute now, std::uint32_t count) {
    if (tallies.empty() || tallies.back().minute != now) {
      std::erase_if(tallies, [&](const Tally& old) { return !is_within(old.minute, now, an_hour); });
      tallies.push_back({now});
    }
    tallies.back().count = saturating_sum(tallies.back().count, count);
  }

  [[nodiscard]] std::uint32_t total(Minute now, Minute span = an_hour) const {
    std::uint32_t sum = 0;
    for (const auto& tally : tallies) {
      if (is_within(tally.minute, now, span)) sum = saturating_sum(sum, tally.count);
    }
    return sum;
  }

  std::vector<Tally> tallies;
};

}  // namespace sealbus::detect
