#pragma once

#include "state/epochs.hpp"

// What the broker says about a past that a restore or a salvage made it forget.
namespace sealbus::core {

/// For a client that resumes a stream: the broker could not tell its resends from new messages.
Denial stream_forgotten();
Denial outcome_forgotten();
Denial key_spent_by(Id lost_command);
Denial paused_too_long();

/// For operators. Empty unless commands are paused.
std::string pause_warning(state::State& state);

}  // namespace sealbus::core
