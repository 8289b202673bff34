#include <fmt/format.h>

#include "core/keys/issuing.hpp"
#include "core/keys/verbs.hpp"

namespace sealbus::core {

Effect add_token(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto name = identity::token_name(order.text("prefix"));
  require_kind(context, name, fb::KeyKind::token);
  auto added = issued(context, order, {.name = name, .kind = identity::Certificate::Kind::token});
  added.role = order.name("role");
  added.count = order.number("count", UINT32_MAX);
  added.lifetime = ordered_lifetime(order);
  require_role(context, added.role);
  if (added.count == 0 || time_at(added.certificate->expires) == identity::never)
    throw Error(code::invalid_input("A token needs a count and an expiry.", "Give both, above zero."));
  return [&context, added] { context.record(added); };
}

Effect revoke_token(Desk& desk, const Order& order) {
  const auto id = identity::parse_key_id(order.text("id"));
  const auto* token = id ? desk.context.state.views.keys.find(*id) : nullptr;
  if (token == nullptr || token->certificate->kind != fb::KeyKind::token)
    throw Error(code::not_found("No token has that id.", "See `sealbus token list`."));
  const auto key = static_cast<std::uint64_t>(*id);
  auto keys = order.flag("agents") ? keys_issued_by(desk.context, key) : std::vector<std::uint64_t>();
  keys.push_back(key);
  return revocation(desk, std::move(keys));
}

Effect enrol(Desk& desk, const Order& order) {
  auto& context = desk.context;
  auto& views = context.state.views;
  const auto& token = *views.keys.find(order.link.key);
  if (token.certificate->kind != fb::KeyKind::token)
    throw Error(
        code::invalid_input("Only a token can enrol an agent.", "Make one with `sealbus token new`."));
  const auto key = ordered_key(order).id();
  const auto name = identity::enrolled_name(order.link.agent, key);

  // A repeat after a lost answer.
  if (const auto* known = views.keys.find(key);
      known != nullptr && known->certificate->name == name &&
      state::key_state(context.state, *known, context.now) <= state::KeyState::lapsed) {
    return {};
  }
  if (views.agents.find(name) != nullptr) {
    throw Error(
        code::already_exists(fmt::format("{} has been enrolled before, and that key has ended.", name),
                             fmt::format("Have an operator run `sealbus key rotate {}`.", name)));
  }
  if (token.issued >= token.count) {
    throw Error(code::token_spent(fmt::format("The token has enrolled all its {} agents.", token.count),
                                  "Have an operator run `sealbus token new`."));
  }
  require_role(context, token.role);
  auto added = certified(context, order, {.name = name}, order.link.key);
  added.lifetime = token.lifetime;
  return [&context, name, role = token.role, added] {
    context.record(fb::AgentEnrolledT{.agent = name, .role = role});
    context.record(added);
  };
}

}  // namespace sealbus::core
