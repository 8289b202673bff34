#pragma once

#include "state/state.hpp"

namespace sealbus::state {

const fb::EpochT& epoch_of(State& state);

/// Whether the id was handed out before the last restore or salvage.
bool predates_epoch(State& state, Id id);

}  // namespace sealbus::state
