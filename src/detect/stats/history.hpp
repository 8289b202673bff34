#pragma once

#include <array>
#include <vector>

#include "detect/stats/minute.hpp"

namespace sealbus::detect {

using Counts = std::array<std::uint32_t, 4>;

struct Hour {
  /// Since 1970.
  std::uint32_t hour = 0;
  Counts counts{};
};

/// Four numbers for each active hour of the last 7 days. No answer draws on this hour or the one before, so
/// what is going on now is never its own yardstick.
struct History {
  Counts& at(Minute now);

  /// The most that it had on earlier days, within an hour of this time of day.
  [[nodiscard]] std::uint32_t peak_at_this_time(Minute now, std::size_t column) const;
  /// What it has in an average hour at this time of day, or over the whole day if that is more.
  [[nodiscard]] double mean_at_this_time(Minute now, std::size_t column) const;
  /// What this share of its active hours stayed within.
  [[nodiscard]] std::uint32_t quantile(Minute now, std::size_t column, double share) const;
  /// On how many of the last 7 stretches of 24 hours it was active.
  [[nodiscard]] std::uint32_t active_days(Minute now) const;

  /// Oldest first.
  std::vector<Hour> hours;
};

}  // namespace sealbus::detect
