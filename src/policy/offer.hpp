#pragma once

#include <nlohmann/json.hpp>

#include "policy/policy.hpp"

namespace sealbus::policy {

/// Describes a tool that the role is granted, for a model: `name`, `description`, and an `input_schema` that
/// joins the rules of the tool, the grant and the scope. It is advice, and only the gate decides.
nlohmann::json offer(const Tool& tool, const Role& role, const Scope& scope);

}  // namespace sealbus::policy
