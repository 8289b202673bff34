#pragma once

#include "core/context.hpp"

namespace sealbus::core {

/// Raises the alert for a crossing, an incident or a breach, lowers its agent's trust, and quarantines it if
/// its role asks for that.
Id report_violation(Context& context, fb::AlertRaisedT violation);

/// For a command of an `egress` tool that ran, and turns out to stem from the poisoned message `input`.
/// Breaches of one agent, tool and input are one alert, with a count. Returns its id.
Id report_breach(Context& context, const state::Logged& command, Id input);

}  // namespace sealbus::core
