#pragma once

#include <functional>

#include "policy/policy.hpp"
#include "state/state.hpp"

namespace sealbus::core {

/// Told of each agent's message, with the ruling that the candidate policy would have given it.
using ReplayVisitor = std::function<void(const state::Logged& recorded, const state::Ruling& candidate)>;

/// Runs the whole log through the judge again under another policy, building new views in the empty
/// `scratch`. Taint and withholding are recomputed. Who was handed what, and which commands ran, stays as it
/// happened. `between_entries` may flush the scratch state, or throw to stop.
/// Returns how many messages could not be judged, because what they rest on has been erased or trimmed.
std::size_t replay(state::State& recorded, state::State& scratch,
                   std::shared_ptr<const policy::Policy> candidate, const ReplayVisitor& visit,
                   const std::function<void()>& between_entries);

}  // namespace sealbus::core
