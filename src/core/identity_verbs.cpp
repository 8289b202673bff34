#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/keys/issuing.hpp"

namespace sealbus::core {

std::string agent_name(const Order& order) {
  auto name = order.text("name");
  require_agent_name(name);
  return name;
}

const fb::AgentT& known_agent(Context& context, const std::string& name, bool even_if_removed) {
  const auto* agent = context.state.views.agents.find(name);
  if (agent == nullptr || (agent->role.empty() && !even_if_removed) ||
      state::kind_of(context.state, *agent) != fb::KeyKind::agent) {
    throw Error(code::unknown_agent(fmt::format("There is no agent {}.", name), "See `sealbus agent list`."));
  }
  return *agent;
}

Effect add_agent(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto name = agent_name(order);
  const auto role = order.name("role");
  if (const auto* agent = context.state.views.agents.find(name); agent != nullptr && !agent->role.empty()) {
    throw Error(
        code::already_exists(fmt::format("There is already an agent {}.", name),
                             fmt::format("Choose another name, or run `sealbus key rotate {}`.", name)));
  }
  require_kind(context, name, fb::KeyKind::agent);
  require_role(context, role);
  auto added = issued(context, order, {.name = name});
  added.lifetime = ordered_lifetime(order);
  return [&context, name, role, added] {
    context.record(fb::AgentEnrolledT{.agent = name, .role = role});
    context.record(added);
  };
}

Effect remove_agent(Desk& desk, const Order& order) {
  const auto name = agent_name(order);
  known_agent(desk.context, name, false);
  return [&desk, name] {
    // Keys that ended now would work again if the clock were set back, so they end before any time.
    for (const auto key : std::vector(desk.context.state.views.agents.find(name)->keys))
      desk.context.record(fb::KeyRetiredT{.key = key, .expires = 1});
    desk.context.record(fb::AgentRemovedT{.agent = name});
    desk.switchboard.review();
  };
}

Effect clear_agent(Desk& desk, const Order& order) {
  const auto name = agent_name(order);
  known_agent(desk.context, name, true);
  return [&desk, name] { desk.context.record(fb::AgentClearedT{.agent = name}); };
}

Effect rotate_key(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto name = agent_name(order);
  const Time expires = context.now + order.duration("grace_ms");
  auto old_keys = known_agent(context, name, false).keys;
  auto added = issued(context, order, {.name = name});
  added.lifetime = ordered_lifetime(
      order, old_keys.empty() ? 0 : context.state.views.keys.find(old_keys.back())->lifetime);
  std::erase_if(old_keys, [&](std::uint64_t key) {
    return identity::has_passed(time_at(context.state.views.keys.find(key)->expires), expires);
  });
  return [&desk, expires, old_keys, added] {
    desk.context.record(added);
    for (const auto key : old_keys) {
      desk.context.record(fb::KeyRetiredT{.key = key, .expires = raw(expires)});
      desk.switchboard.watch_expiry(identity::KeyId{key});
    }
  };
}

Effect revoke_key(Desk& desk, const Order& order) {
  const auto name = agent_name(order);
  auto keys = known_agent(desk.context, name, true).keys;
  if (order.arguments.contains("key")) {
    const auto chosen = identity::parse_key_id(order.text("key"));
    const auto* key = chosen ? desk.context.state.views.keys.find(*chosen) : nullptr;
    if (key == nullptr || key->certificate->name != name) {
      throw Error(
          code::not_found(fmt::format("{} has no key with that id.", name), "See `sealbus key list`."));
    }
    keys = {static_cast<std::uint64_t>(*chosen)};
  }
  return revocation(desk, std::move(keys));
}

}  // namespace sealbus::core
