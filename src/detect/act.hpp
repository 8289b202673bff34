#pragma once

#include <alerts_generated.h>

#include <optional>
#include <string_view>

#include "base/ids.hpp"
#include "detect/stats/minute.hpp"
#include "policy/detection.hpp"

namespace sealbus::detect {

/// Who did something and when, and the rules of that moment.
struct Act {
  const policy::Detection& rules;
  Time time;
  std::string_view agent;
  std::string_view role;
  Id message = Id::none;

  [[nodiscard]] Minute minute() const { return minute_of(time); }
  [[nodiscard]] fb::AlertRaisedT alert(fb::AlertKind kind) const {
    return {.kind = kind, .agent = std::string(agent), .role = std::string(role), .messages = {raw(message)}};
  }
};

using Finding = std::optional<fb::AlertRaisedT>;

}  // namespace sealbus::detect
