#pragma once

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

  state::State& state;
  Sessions sessions;
  std::shared_ptr<const policy::Policy> policy;
  Time now;
};

Denial lacks_role(std::string_view agent);

}  // namespace sealbus::core
