#pragma once

#include "core/context.hpp"

namespace sealbus::core {

/// Logs an alert and publishes it, or counts it towards the open one that it repeats. Returns that alert's
/// id. It fills in the severity, and the role of an agent. Every text must come from the policy or the
/// operator, never from an agent.
Id raise_alert(Context& context, fb::AlertRaisedT alert);

/// The alert that this one would repeat, or Id::none.
Id find_open_alert(Context& context, const fb::AlertRaisedT& alert);

}  // namespace sealbus::core
