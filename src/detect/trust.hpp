#pragma once

#include <alerts_generated.h>

#include <optional>

#include "policy/detection.hpp"

// The arithmetic of trust. Scores are in thousandths of a point, so that recovery loses nothing to rounding.
namespace sealbus::detect {

inline constexpr std::uint32_t point = 1000;
inline constexpr std::uint32_t full_score = policy::full_trust * point;

std::uint32_t recovered(const policy::TrustRules& rules, std::uint32_t score, Duration elapsed);
/// How long until the score is full again. Nothing if it never recovers.
std::optional<Duration> time_to_recover(const policy::TrustRules& rules, std::uint32_t score);

/// The score after `count` violations of this grade. `only_tags` says that tags were their only fault.
std::uint32_t lowered(const policy::TrustRules& rules, std::uint32_t score, fb::AlertKind grade,
                      std::uint32_t count, bool only_tags);

}  // namespace sealbus::detect
