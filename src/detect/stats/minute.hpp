#pragma once

#include <cstdint>

#include "sealbus/message.hpp"

namespace sealbus::detect {

/// Since 1970. Zero stands for never.
using Minute = std::uint32_t;

inline constexpr Minute an_hour = 60;

constexpr Minute minutes_in(Duration duration) { return duration / std::chrono::minutes(1); }
constexpr Minute minute_of(Time time) { return minutes_in(time.time_since_epoch()); }

/// Whether `then` is among the last `span` minutes. If the clock was set back, what lies ahead is not.
constexpr bool is_within(Minute then, Minute now, Minute span) { return then != 0 && now - then < span; }

}  // namespace sealbus::detect
