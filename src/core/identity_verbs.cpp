#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/control.hpp"

namespace sealbus::core {
namespace {

fb::CertificateT new_certificate(Context& context, const Order& order, const std::string& name) {
  const auto key = identity::PublicKey::parse(order.text("public_key"));
  if (!key) {
    throw Error(code::invalid_input("The public key is not valid.",
                                    "Give the 128 hex digits from `sealbus key new`."));
  }
  identity::Certificate certificate{name, *key, time_at(order.number("expires_ms", INT64_MAX))};
  if (!identity::from_hex(order.text("signature"), certificate.signature) ||
      !certificate.is_from(context.broker.bus)) {
    throw Error(
        code::bad_signature("The operator's key did not sign this certificate.", "See docs/wire-format.md."));
  }
  auto& views = context.state.views;
  if (views.keys.find(key->id()) != nullptr ||
      views.curve_keys.find(state::curve_key_part(key->curve)) != nullptr ||
      key->curve == context.broker.key.public_key().curve) {
    throw Error(code::already_exists(fmt::format("Key {} has been enrolled before.", to_string(key->id())),
                                     "A key serves one name, once. Make a new one."));
  }
  return wire::to_native(certificate);
}

void add_key(Context& context, const fb::CertificateT& certificate) {
  fb::KeyAddedT added;
  added.certificate = std::make_unique<fb::CertificateT>(certificate);
  context.record(std::move(added));
}

}  // namespace

std::string agent_name(const Order& order) {
  auto name = order.text("name");
  require_agent_name(name);
  return name;
}

const fb::AgentT& known_agent(Context& context, const std::string& name, bool even_if_removed) {
  const auto* agent = context.state.views.agents.find(name);
  if (agent == nullptr || (agent->role.empty() && !even_if_removed)) {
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
  if (context.policy->role(role) == nullptr) {
    throw Error(code::unknown_role(
        fmt::format("The broker's policy has no role {}.", role),
        fmt::format("Add [roles.{}] to sealbus.toml, and run `sealbus policy reload` if the broker is up.",
                    role)));
  }
  return [&context, name, role, certificate = new_certificate(context, order, name)] {
    context.record(fb::AgentEnrolledT{.agent = name, .role = role});
    add_key(context, certificate);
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
  std::erase_if(old_keys, [&](std::uint64_t key) {
    return identity::has_passed(time_at(context.state.views.keys.find(key)->expires), expires);
  });
  return [&desk, expires, old_keys, certificate = new_certificate(context, order, name)] {
    add_key(desk.context, certificate);
    for (const auto key : old_keys) desk.context.record(fb::KeyRetiredT{.key = key, .expires = raw(expires)});
    desk.switchboard.review();
  };
}

Effect revoke_key(Desk& desk, const Order& order) {
  const auto name = agent_name(order);
  auto keys = known_agent(desk.context, name, true).keys;
  if (order.arguments.contains("key")) {
    const auto chosen = identity::parse_key_id(order.text("key"));
    std::erase_if(keys, [&](std::uint64_t key) { return identity::KeyId{key} != chosen; });
    if (keys.empty()) {
      throw Error(
          code::not_found(fmt::format("{} has no key with that id.", name), "See `sealbus key list`."));
    }
  }
  return [&desk, keys] {
    for (const auto key : keys) desk.context.record(fb::KeyRevokedT{.key = key});
    desk.switchboard.review();
  };
}

}  // namespace sealbus::core
