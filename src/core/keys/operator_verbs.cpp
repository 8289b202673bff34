#include <fmt/format.h>

#include <algorithm>

#include "core/keys/grants.hpp"
#include "core/keys/issuing.hpp"
#include "core/keys/succession.hpp"
#include "core/keys/verbs.hpp"

namespace sealbus::core {
namespace {

void require_all_informed(Context& context) {
  const auto needed = successions_to_reach(context.broker.bus);
  std::size_t uninformed = 0;
  visit_live_keys(context, [&](const fb::AgentT& /*holder*/, identity::KeyId /*id*/, const fb::KeyT& key) {
    uninformed += key.successions < needed ? 1 : 0;
  });
  if (uninformed == 0) return;
  throw Error(code::still_needed(
      fmt::format("The broker's earlier key is the only one known to {} of the key files and tokens.",
                  uninformed),
      "`sealbus key status` names them. Let them connect once, or pass --force and give them keys/bus.pub."));
}

}  // namespace

Effect add_operator(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto name = agent_name(order);
  require_kind(context, name, fb::KeyKind::named_operator);
  if (const auto* holder = context.state.views.agents.find(name);
      holder != nullptr &&
      state::key_state(context.state, *context.state.views.keys.find(holder->keys.back()), context.now) ==
          state::KeyState::valid) {
    throw Error(code::already_exists(
        fmt::format("There is already an operator {}.", name),
        fmt::format("To change the key or the grants, first run `sealbus operator remove {}`.", name)));
  }
  const auto grants = static_cast<identity::Grants>(order.number("grants", identity::grant::any));
  return [&context,
          added =
              issued(context, order,
                     {.name = name, .kind = identity::Certificate::Kind::named_operator, .grants = grants})] {
    context.record(added);
  };
}

Effect remove_operator(Desk& desk, const Order& order) {
  auto& context = desk.context;
  auto& views = context.state.views;
  const auto name = agent_name(order);
  if (!is_operator(context.state, name))
    throw Error(
        code::not_found(fmt::format("There is no operator {}.", name), "See `sealbus operator list`."));
  const bool with_issued = order.flag("issued");
  std::vector<std::uint64_t> keys;
  for (const auto own : views.agents.find(name)->keys) {
    keys.push_back(own);
    // A token would go on enrolling on the operator's behalf.
    for (const auto key : keys_issued_by(context, own)) {
      if (with_issued || views.keys.find(key)->certificate->kind == fb::KeyKind::token) keys.push_back(key);
    }
  }
  return revocation(desk, std::move(keys));
}

Effect reissue_keys(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto root = context.broker.bus.operator_keys().front();
  const auto signatures = order.arguments.value("signatures", nlohmann::json::object());
  const auto revoked = order.arguments.value("revoke", nlohmann::json::array());
  const auto refuse = [](std::string_view why) {
    return Error(code::invalid_input(std::string(why), "See docs/protocol.md."));
  };
  const auto known_key = [&](const nlohmann::json& text) {
    const auto id = text.is_string() ? identity::parse_key_id(text.get<std::string>()) : std::nullopt;
    const auto* key = id ? context.state.views.keys.find(*id) : nullptr;
    if (key == nullptr || key->certificate->kind == fb::KeyKind::renewal ||
        key->certificate->name == order.link.agent)
      throw refuse("A key is not one that the operator can certify.");
    return static_cast<std::uint64_t>(*id);
  };
  if (!signatures.is_object() || !revoked.is_array() ||
      signatures.size() + revoked.size() > limits::reissued_keys)
    throw refuse(fmt::format("`signatures` and `revoke` may name {} keys.", limits::reissued_keys));

  std::vector<fb::KeyReissuedT> reissued;
  for (const auto& item : signatures.items()) {
    const auto id = known_key(item.key());
    const auto certificate = wire::unpack(*context.state.views.keys.find(id)->certificate).value();
    std::vector<std::uint8_t> signature(sizeof(identity::Signature));
    if (!item.value().is_string() || !identity::from_hex(item.value().get<std::string>(), signature) ||
        !root.verifies(certificate.signed_bytes(context.broker.bus.id), signature)) {
      throw Error(code::bad_signature("The operator's latest key did not sign a certificate.",
                                      "See docs/wire-format.md."));
    }
    reissued.push_back({.key = id, .signature = std::move(signature)});
  }
  std::vector<std::uint64_t> keys;
  keys.reserve(revoked.size());
  for (const auto& text : revoked) keys.push_back(known_key(text));
  return [&context, reissued, revoke = revocation(desk, std::move(keys))] {
    for (const auto& event : reissued) context.record(event);
    revoke();
  };
}

Effect succeed(Desk& desk, const Order& order) {
  using Kind = identity::Succession::Kind;
  auto& context = desk.context;
  auto card = context.broker.bus;
  const auto succession = identity::Succession::parse(order.text("succession"));
  if (card.successions.size() >= limits::successions) {
    throw Error(code::limit_reached(fmt::format("A bus's keys can change {} times.", limits::successions),
                                    "Make a new bus."));
  }
  if (!succession || !card.append(*succession)) {
    throw Error(code::bad_signature(
        "The operator's and the broker's latest keys did not both sign this as the next succession.",
        "Use the latest operator.key and broker.key."));
  }
  if (succession->kind == Kind::operator_key || succession->kind == Kind::broker_key)
    require_new_key(context, succession->key);
  if (succession->kind == Kind::broker_retired && !order.flag("force")) require_all_informed(context);
  return [&desk, card] {
    desk.context.broker.bus = card;
    record_successions(desk.context);
    desk.switchboard.spread_key_news();
    desk.switchboard.review();
  };
}

}  // namespace sealbus::core
