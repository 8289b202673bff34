#pragma once

#include "detect/act.hpp"
#include "detect/profile.hpp"

// Weak signals: what each one is, and when several make an alert.
namespace sealbus::detect {

// Each of these learns from what it is shown, and returns a sign if that was out of the ordinary.
std::optional<Sign> time_call(AgentProfile& agent, const Act& act, std::uint64_t tool, Duration took);
std::optional<Sign> use_resource(AgentProfile& agent, const Act& act, std::uint64_t resource);
std::optional<Sign> use_topic(AgentProfile& agent, const Act& act, std::uint64_t topic,
                              std::uint32_t messages);

/// Notes a signal, and returns the alerts that it completes: for the agent, and for its role.
std::array<Finding, 2> note_signal(AgentProfile& agent, RoleProfile& role, const Act& act, Signal signal,
                                   Sign sign);

}  // namespace sealbus::detect
