#include "detect/trust.hpp"

#include <algorithm>

namespace sealbus::detect {
namespace {

/// At one point an hour, a thousandth takes this long.
constexpr Duration time_per_unit = Duration(std::chrono::hours(1)) / point;

std::uint32_t cost_of(const policy::TrustRules& rules, fb::AlertKind grade) {
  if (grade == fb::AlertKind::breach) return rules.breach;
  return grade == fb::AlertKind::incident ? rules.incident : rules.crossing;
}

}  // namespace

std::uint32_t recovered(const policy::TrustRules& rules, std::uint32_t score, Duration elapsed) {
  // The upper bound is enough at any rate, and keeps the product within 64 bits.
  const auto waited = std::clamp<Duration>(elapsed, Duration::zero(), time_per_unit * full_score);
  return std::min<std::int64_t>(full_score, score + waited * rules.recovery_per_hour / time_per_unit);
}

std::optional<Duration> time_to_recover(const policy::TrustRules& rules, std::uint32_t score) {
  if (rules.recovery_per_hour == 0) return std::nullopt;
  return time_per_unit * (full_score - score) / rules.recovery_per_hour;
}

std::uint32_t lowered(const policy::TrustRules& rules, std::uint32_t score, fb::AlertKind grade,
                      std::uint32_t count, bool only_tags) {
  const bool is_cushioned = only_tags && grade == fb::AlertKind::crossing;
  const std::uint32_t floor = is_cushioned ? std::min(score, rules.taint_floor * point) : 0;
  return score - std::min<std::uint64_t>(score - floor, std::uint64_t{count} * cost_of(rules, grade) * point);
}

}  // namespace sealbus::detect
