#include "core/keys/issuing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::core {

identity::PublicKey ordered_key(const Order& order) {
  if (const auto key = identity::PublicKey::parse(order.text("public_key"))) return *key;
  throw Error(
      code::invalid_input("The public key is not valid.", "Give the 128 hex digits from `sealbus key new`."));
}

void require_new_key(Context& context, const identity::PublicKey& key) {
  auto& views = context.state.views;
  const auto is_like = [&](const identity::PublicKey& other) {
    return other.curve == key.curve || other.id() == key.id();
  };
  if (views.keys.find(key.id()) != nullptr ||
      views.curve_keys.find(state::curve_key_part(key.curve)) != nullptr ||
      std::ranges::any_of(context.broker.bus.broker_keys(), is_like)) {
    throw Error(code::already_exists(fmt::format("Key {} has been enrolled before.", to_string(key.id())),
                                     "A key serves one name, once. Make a new one."));
  }
}

void require_role(Context& context, const std::string& role) {
  if (context.policy->role(role) != nullptr) return;
  throw Error(code::unknown_role(
      fmt::format("The broker's policy has no role {}.", role),
      fmt::format("Add [roles.{}] to sealbus.toml, and run `sealbus policy reload` if the broker is up.",
                  role)));
}

void require_kind(Context& context, const std::string& name, fb::KeyKind kind) {
  const auto* holder = context.state.views.agents.find(name);
  if (holder == nullptr || state::kind_of(context.state, *holder) == kind) return;
  constexpr std::array holders{"an agent", "an agent", "a token", "an operator"};
  throw Error(code::already_exists(
      fmt::format("The name {} is {}'s.", name,
                  holders.at(static_cast<std::size_t>(state::kind_of(context.state, *holder)))),
      "Choose another name."));
}

std::int64_t ordered_lifetime(const Order& order, std::int64_t otherwise) {
  if (!order.arguments.contains("lifetime_ms")) return otherwise;
  const auto lifetime = order.duration("lifetime_ms");
  if (lifetime == Duration::zero() || lifetime >= limits::shortest_key) return lifetime.count();
  throw Error(code::invalid_input(
      fmt::format("A key that renews itself lives at least {}.", format_duration(limits::shortest_key)),
      "Give it longer, such as 1h."));
}

fb::KeyAddedT certified(Context& context, const Order& order, identity::Certificate certificate,
                        identity::KeyId issuer) {
  certificate.key = ordered_key(order);
  const auto signer = wire::unpack(*context.state.views.keys.find(issuer)->certificate).value();
  const bool is_root = signer.name == operator_name;
  if (!identity::from_hex(order.text("signature"), certificate.signature) ||
      !(is_root || signer.may_issue(certificate)) ||
      !signer.key.verifies(certificate.signed_bytes(context.broker.bus.id), certificate.signature)) {
    throw Error(code::bad_signature(
        fmt::format("Key {} of {} did not sign this certificate.", to_string(issuer), signer.name),
        "See docs/wire-format.md."));
  }
  require_new_key(context, certificate.key);
  fb::KeyAddedT added;
  added.certificate = std::make_unique<fb::CertificateT>(wire::to_native(certificate));
  added.issuer = is_root ? 0 : static_cast<std::uint64_t>(issuer);
  if (order.arguments.contains("successions"))
    added.successions =
        std::min(order.number("successions", limits::successions), context.broker.bus.successions.size());
  return added;
}

fb::KeyAddedT issued(Context& context, const Order& order, identity::Certificate certificate) {
  certificate.expires = time_at(order.number("expires_ms", INT64_MAX));
  return certified(context, order, std::move(certificate), order.link.key);
}

std::vector<std::uint64_t> keys_issued_by(Context& context, std::uint64_t issuer) {
  std::vector<std::uint64_t> keys;
  context.state.views.agents.scan([&](std::string_view /*name*/, const fb::AgentT& holder) {
    for (const auto id : holder.keys) {
      const auto& key = *context.state.views.keys.find(id);
      if (!key.revoked && state::descends_from(context.state, key, issuer)) keys.push_back(id);
    }
  });
  return keys;
}

Effect revocation(Desk& desk, std::vector<std::uint64_t> keys) {
  return [&desk, keys = std::move(keys)] {
    for (const auto key : keys) desk.context.record(fb::KeyRevokedT{.key = key});
    desk.switchboard.review();
  };
}

}  // namespace sealbus::core
