#include <fmt/format.h>

#include "core/keys/issuing.hpp"
#include "core/keys/succession.hpp"
#include "core/keys/verbs.hpp"

namespace sealbus::core {

Effect renew_key(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto& old = *context.state.views.keys.find(order.link.key);
  if (!state::renewal_due(context.state, old)) {
    throw Error(code::not_renewable(
        fmt::format("Key {} is not the latest of {}, or is not one that renews itself.",
                    to_string(order.link.key), order.link.agent),
        "Use the latest key file. If you do not have it, someone else may: see docs/operations.md."));
  }
  // The key that was certified first signs every renewal, so the chain never grows.
  const auto first =
      old.certificate->kind == fb::KeyKind::renewal ? identity::KeyId{old.issuer} : order.link.key;
  auto added = certified(context, order,
                         {.name = order.link.agent,
                          .expires = time_at(old.certificate->expires),
                          .kind = identity::Certificate::Kind::renewal},
                         first);
  added.lifetime = old.lifetime;
  const Duration grace = old.rotation_grace > 0 ? Duration(old.rotation_grace) : limits::renewal_grace;
  return [&desk, added, key = order.link.key, expires = context.now + grace] {
    desk.context.record(added);
    desk.context.record(fb::KeyRetiredT{.key = static_cast<std::uint64_t>(key), .expires = raw(expires)});
    desk.switchboard.watch_expiry(key);
  };
}

Effect rotate_fleet(Desk& desk, const Order& order) {
  fb::RotationAskedT asked{.grace =
                               std::max(order.duration("grace_ms"), limits::shortest_renewal_grace).count()};
  if (order.arguments.contains("role")) require_role(desk.context, asked.role = order.name("role"));
  return [&desk, asked] {
    desk.context.record(asked);
    desk.switchboard.spread_key_news();
  };
}

Answer key_status(Desk& desk, const Order& /*order*/) {
  auto& context = desk.context;
  auto& keys = context.state.views.keys;
  // The key of each connected name: an older one, if any of its connections has that.
  TextMap<identity::KeyId> in_use;
  for (const auto& [id, link] : desk.switchboard.links()) {
    if (!in_use.contains(link.agent) || !state::is_latest(context.state, *keys.find(link.key)))
      in_use[link.agent] = link.key;
  }
  const auto needed = successions_to_reach(context.broker.bus);
  auto behind = nlohmann::json::array();
  std::size_t agents = 0;
  visit_live_keys(context, [&](const fb::AgentT& holder, identity::KeyId id, const fb::KeyT& key) {
    const auto& name = key.certificate->name;
    const auto used = in_use.find(name);
    const bool is_agent = !holder.role.empty();
    const bool is_on_old = is_agent && used != in_use.end() && used->second != id;
    std::vector<std::string_view> waits_for;
    if (key.rotation_grace > 0 || is_on_old) waits_for.emplace_back("new key");
    if (key.successions < needed) waits_for.emplace_back("broker's key");
    agents += is_agent ? 1 : 0;
    if (waits_for.empty()) return;
    behind.push_back({{"name", name},
                      {"role", is_agent ? nlohmann::json(holder.role) : nlohmann::json()},
                      {"key", to_string(is_on_old ? used->second : id)},
                      {"connected", used != in_use.end()},
                      {"lacks", waits_for}});
  });
  const auto& card = context.broker.bus;
  return {{{"agents", agents},
           {"behind", std::move(behind)},
           {"operator_key", to_string(card.operator_keys().front().id())},
           {"broker_key", to_string(card.broker_keys().front().id())},
           {"signing_key", to_string(context.broker.key.id())},
           {"handshake_key", to_string(card.handshake_key().id())},
           {"successions", card.succession_texts()}}};
}

}  // namespace sealbus::core
