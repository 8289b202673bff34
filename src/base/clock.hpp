#pragma once

#include "sealbus/message.hpp"

namespace sealbus {

inline Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// On the wire and on disk, a time is milliseconds since 1970.
constexpr std::int64_t raw(Time time) { return time.time_since_epoch().count(); }
constexpr Time time_at(std::int64_t milliseconds) { return Time(Duration(milliseconds)); }

}  // namespace sealbus
