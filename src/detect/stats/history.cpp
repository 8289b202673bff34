#include "detect/stats/history.hpp"

#include <algorithm>
#include <bit>

namespace sealbus::detect {
namespace {

constexpr std::uint32_t a_day = 24;
/// A week, and the hour before this time a week ago.
constexpr std::uint32_t oldest_age = 7 * a_day + 1;

std::uint32_t age_of(const Hour& hour, Minute now) { return now / an_hour - hour.hour; }
bool is_this_time_of_day(std::uint32_t age) { return (age + 1) % a_day <= 2; }

template <typename Visit>
void for_each_past(const std::vector<Hour>& hours, Minute now, Visit visit) {
  for (const auto& hour : hours) {
    const auto age = age_of(hour, now);
    if (age >= 2 && age <= oldest_age) visit(age, hour.counts);
  }
}

}  // namespace

Counts& History::at(Minute now) {
  if (hours.empty() || age_of(hours.back(), now) != 0) {
    std::erase_if(hours, [&](const Hour& hour) { return age_of(hour, now) > oldest_age; });
  }
  if (hours.empty() || age_of(hours.back(), now) != 0) hours.push_back({now / an_hour});
  return hours.back().counts;
}

std::uint32_t History::peak_at_this_time(Minute now, std::size_t column) const {
  std::uint32_t peak = 0;
  for_each_past(hours, now, [&](std::uint32_t age, const Counts& counts) {
    if (is_this_time_of_day(age)) peak = std::max(peak, counts[column]);
  });
  return peak;
}

double History::mean_at_this_time(Minute now, std::size_t column) const {
  double in_all = 0;
  double at_this_time = 0;
  std::uint32_t span = 1;
  for_each_past(hours, now, [&](std::uint32_t age, const Counts& counts) {
    span = std::max(span, age);
    in_all += counts[column];
    if (is_this_time_of_day(age)) at_this_time += counts[column];
  });
  const std::uint32_t days = std::max((span + 1) / a_day, 1U);
  return std::max(in_all / span, at_this_time / (3 * days));
}

std::uint32_t History::quantile(Minute now, std::size_t column, double share) const {
  std::vector<std::uint32_t> values;
  for_each_past(hours, now,
                [&](std::uint32_t /*age*/, const Counts& counts) { values.push_back(counts[column]); });
  if (values.empty()) return 0;
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

std::uint32_t History::active_days(Minute now) const {
  unsigned days = 0;
  for_each_past(hours, now,
                [&](std::uint32_t age, const Counts& /*counts*/) { days |= 1U << (age - 2) / a_day; });
  return std::popcount(days);
}

}  // namespace sealbus::detect
