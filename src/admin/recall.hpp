#pragma once

#include "admin/operator.hpp"

// docs/recall.md describes the arguments and the answers.
namespace sealbus::admin {

/// Makes a recall, waits until all that it reaches is tagged, and returns its blast radius.
nlohmann::json recall(Operator& admin, nlohmann::json terms);

/// Asks the exposed agents to reset, and waits while any is at it. Returns the names of the `recovered`, and
/// the agents that are `remaining`. `which` may have the `id` of one recall.
nlohmann::json recover(Operator& admin, const nlohmann::json& which, Duration timeout);

}  // namespace sealbus::admin
