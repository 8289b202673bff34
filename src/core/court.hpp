#pragma once

#include "base/names.hpp"
#include "core/sessions.hpp"
#include "policy/policy.hpp"
#include "state/state.hpp"

namespace sealbus::core {

/// All that a ruling depends on. The live broker has one, and so does a replay of its log.
struct Court {
  explicit Court(state::State& remembered) : state(remembered), sessions(remembered) {}

  /// Null for the operator, a removed agent, or a role that the policy no longer has.
  [[nodiscard]] const policy::Role* role_of(std::string_view agent) const {
    const auto* row = state.views.agents.find(agent);
    return row != nullptr ? policy->role(row->role) : nullptr;
  }

  /// The operator's are the defaults, so that no policy can lock it out.
  [[nodiscard]] limits::PerAgent limits_of(std::string_view agent) const {
    if (agent == operator_name) return {.requests_per_second = 0};
    const auto* role = role_of(agent);
    return role != nullptr ? role->limits : policy->limits.each;
  }

  state::State& state;
  Sessions sessions;
  std::shared_ptr<const policy::Policy> policy;
  Time now;
};

Denial lacks_role(std::string_view agent);

}  // namespace sealbus::core
