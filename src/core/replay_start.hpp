#pragma once

#include "state/state.hpp"

namespace sealbus::core {

/// If the log has been trimmed, gives the empty `scratch` the views as they were at its horizon, as far as
/// today's tell: the agents, keys and sessions, and the exposure that older messages brought.
void start_at_horizon(state::State& recorded, state::State& scratch);

}  // namespace sealbus::core
