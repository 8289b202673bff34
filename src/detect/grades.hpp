#pragma once

#include <alerts_generated.h>

#include <optional>

#include "policy/policy.hpp"

namespace sealbus::detect {

/// A message that policy objected to.
struct Attempt {
  Type type = Type::system_command;
  /// Null unless it is a command for a tool that the policy has.
  const policy::Tool* tool = nullptr;
  std::string_view code;
  /// Its own and those that it carries.
  Tags tags;
  /// Its sender has lately read a secret that no tag marks.
  bool knows_secret = false;
  /// It was let through, because its role only observes.
  bool ran = false;
};

/// Crossing, incident or breach. Nothing if the sender is not at fault.
std::optional<fb::AlertKind> grade(const policy::Detection& rules, const Attempt& attempt);

/// A tag among an agent's own that says it has read content from outside. Empty if there is none.
std::string_view external_mark(const policy::Detection& rules, const Tags& taint);

}  // namespace sealbus::detect
