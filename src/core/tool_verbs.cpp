#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/control.hpp"
#include "core/notices.hpp"
#include "policy/load.hpp"
#include "policy/offer.hpp"
#include "policy/wording.hpp"

namespace sealbus::core {

Answer describe_role(Desk& desk, const Order& order) {
  constexpr std::array memories = {"agent", "session", "message"};
  const auto& role = role_of(desk, order);
  return {{{"name", role.name},
           {"memory", memories.at(static_cast<std::size_t>(role.memory))},
           {"publish", role.publish},
           {"subscribe", role.subscribe},
           {"executes", role.executes},
           {"opens_sessions", role.opens_sessions},
           {"requires_session", role.requires_session}}};
}

Answer list_tools(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto& role = role_of(desk, order);
  const auto own =
      policy::load_scope(order.arguments.contains("scope") ? order.text("scope") : "").or_throw();
  require(policy::check_scope(*context.policy, *own));

  // Another agent may have written a session's scope, and this answer has no taint. So such a scope only
  // takes tools away, and its rules are not shown.
  std::vector<std::shared_ptr<const policy::Scope>> scopes;
  if (order.arguments.contains("session")) {
    require(context.sessions.check_member(order.link.agent, order.message("session")));
    scopes = context.sessions.scopes(order.message("session"));
  }
  scopes.push_back(own);

  auto names = policy::keys_of(role.tools);
  std::ranges::sort(names);
  auto tools = nlohmann::json::array();
  for (const auto& name : names) {
    const auto omits = [&](const auto& scope) { return scope->tools && !scope->tools->contains(name); };
    if (std::ranges::any_of(scopes, omits)) continue;
    tools.push_back(policy::offer(*context.policy->tool(name), role, *own));
  }
  return {{{"tools", std::move(tools)}}};
}

Effect withdraw(Desk& desk, const Order& order) {
  const Id command = order.message("id");
  const auto* call = desk.context.state.views.calls.find(command);
  if (call == nullptr || call->caller != order.link.agent || call->dispatches > 0 ||
      (call->stage != fb::Stage::held && call->stage != fb::Stage::queued)) {
    throw Error(code::not_held(
        fmt::format("{} has no command {} that is still waiting.", order.link.agent, raw(command)),
        "Only its caller can withdraw a command, and only before it is dispatched."));
  }
  return [&desk, command] {
    notify_caller(
        desk.context, command,
        code::withdrawn("The caller withdrew the command, and it did not run.", "Call again to ask anew."));
    desk.context.record(fb::WithdrawnT{.command = raw(command)});
  };
}

}  // namespace sealbus::core
