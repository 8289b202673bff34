#pragma once

#include <optional>
#include <string_view>

#include "sealbus/message.hpp"

namespace sealbus::audit {

/// From `since` up to, but without, `until`.
struct Period {
  Time since = Time::min();
  Time until = Time::max();

  [[nodiscard]] bool contains(Time time) const { return since <= time && time < until; }
};

/// Reads "now", a duration ago such as "1h30m", or an RFC 3339 time that may end after its day or its minute.
/// Without an offset it is in UTC. Never before 1970.
std::optional<Time> parse_moment(std::string_view text, Time now);

}  // namespace sealbus::audit
