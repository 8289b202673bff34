#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/context.hpp"

// The broker's own signed messages. They have no taint, so they hold only codes, ids and text from the
// policy.
namespace sealbus::core {

/// Publishes on one of the broker's own topics.
void announce(Context& context, std::string_view topic, const nlohmann::json& payload);
/// Answers a command that has no result.
void notify_caller(Context& context, Id command, const Denial& denial);
/// Tells approvers that a command waits for them.
void announce_hold(Context& context, const state::Logged& command);

}  // namespace sealbus::core
