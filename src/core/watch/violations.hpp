#pragma once

#include "core/context.hpp"

namespace sealbus::core {

/// Raises the alert for a crossing, an incident or a breach, lowers its agent's trust, and quarantines it if
/// its role asks for that.
Id report_violation(Context& context, const fb::AlertRaisedT& violation);

}  // namespace sealbus::core
