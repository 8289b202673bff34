#pragma once

#include "core/court.hpp"

namespace sealbus::core {

/// An agent's trust at this time, in thousandths of a point.
std::uint32_t score_of(state::State& state, const policy::Policy& policy, std::string_view agent, Time now);

/// `trust_too_low` unless the agent has the tool's `min_trust`.
std::optional<Denial> check_trust(Court& court, const policy::Tool& tool, std::string_view agent);

}  // namespace sealbus::core
