#pragma once

#include "detect/act.hpp"
#include "detect/profile.hpp"

// An agent's sliding hour, against its own last 7 days.
namespace sealbus::detect {

/// Comes before anything that the agent sends is counted. It moves the last active minute into the history.
void begin_activity(AgentProfile& agent, const Act& act);

/// If it was denied within the hour: a surge if it is far over its baseline, or a rise if it would be but for
/// the allowance for chance. Each comes at most once a minute.
Finding find_surge(AgentProfile& agent, const Act& act);

}  // namespace sealbus::detect
