#pragma once

#include <unordered_map>

#include "policy/policy.hpp"
#include "state/state.hpp"

namespace sealbus::core {

/// Answers questions about a session together with its ancestors, which all bind it.
class Sessions {
 public:
  explicit Sessions(state::State& state) : state_(state) {}

  /// The same denial for a session that does not exist, so ids cannot be probed.
  std::optional<Denial> check_member(std::string_view agent, Id session);
  std::optional<Denial> check_open(Id session, Time now);
  /// Whether one more command fits, and one more approval if it would be held.
  std::optional<Denial> check_budgets(Id session, std::string_view tool, bool held);

  /// The session, then its ancestors. Empty for Id::none.
  std::vector<Id> chain(Id session);
  std::vector<std::shared_ptr<const policy::Scope>> scopes(Id session);
  [[nodiscard]] const fb::SessionT& row(Id session) { return state::session_row(state_.views, session); }

 private:
  std::shared_ptr<const policy::Scope> scope(Id session);

  state::State& state_;
  std::unordered_map<Id, std::shared_ptr<const policy::Scope>> scopes_;
};

}  // namespace sealbus::core
