#include "simulation/cast.hpp"
#include "simulation/policies.hpp"

namespace sealbus::simulation {

Operator::Operator(Host& host, Dice& dice, Cast& cast)
    : client(host, dice, "operator", {}), host_(host), dice_(dice), cast_(cast) {
  client.keys.push_back(host.operator_key);
}

void Operator::issue_key(Agent& agent, std::string_view verb, Duration lifetime) {
  const auto& key = agent.client.keys.emplace_back(dice_.bytes<32>()).public_key();
  const Time expires = lifetime == Duration::zero() ? identity::never : host_.now + lifetime;
  const auto certificate =
      identity::Certificate::issue(host_.broker.bus.id, host_.operator_key, agent.part.name, key, expires);
  const int grace = dice_.any({0, 500, 5000});
  client.order(verb, {{"name", agent.part.name},
                      {"role", agent.part.role},
                      {"grace_ms", grace},
                      {"public_key", key.hex()},
                      {"expires_ms", raw(expires)},
                      {"signature", identity::to_hex(certificate.signature)}});
}

void Operator::restore(Agent& agent) {
  issue_key(agent, "agent.add", {});
  issue_key(agent, "key.rotate", {});
  client.order("agent.release", {{"name", agent.part.name}});
}

void Operator::reload(const std::string& policy) {
  host_.policy_file = policy;
  client.order("policy.reload", {{"text", policy}});
}

void Operator::recall(const Agent& agent) {
  // A recall that stood for long would stop all work.
  auto& standing = client.orders["recall"];
  if (!standing.empty()) {
    for (const Id id : std::exchange(standing, {})) client.order("recall.lift", {{"id", to_string(id)}});
  } else if (dice_.one_in(5)) {
    client.order("recall", {{"source", "https://news.example/a"}});
  } else if (dice_.one_in(8)) {
    client.order("recall", {{"key", to_string(agent.client.keys.back().id())}});
  } else if (!agent.client.known.empty()) {
    client.order("recall", {{"id", to_string(dice_.pick(agent.client.known).ref.id)}});
  }
}

void Operator::act() {
  auto& agent = dice_.pick(cast_);
  const auto& name = agent.part.name;
  for (auto& other : cast_) {
    if (other.client.is_locked_out && dice_.one_in(3)) restore(other);
  }
  if (!client.orders["recall"].empty() && dice_.one_in(3)) return recall(agent);
  if (!client.orders["agent.quarantine"].empty() && dice_.one_in(3)) {
    client.orders.erase("agent.quarantine");
    const bool discard = dice_.one_in(6);
    for (const auto& other : cast_)
      client.order("agent.release", {{"name", other.part.name}, {"discard", discard}});
    return;
  }
  switch (dice_.below(16)) {
    case 0:
    case 1:
      return issue_key(agent, "key.rotate", Duration(dice_.any({0, 0, 4000})));
    case 2:
      if (dice_.one_in(2)) return client.order("key.revoke", {{"name", name}});
      return client.order("key.revoke",
                          {{"name", name}, {"key", to_string(dice_.pick(agent.client.keys).id())}});
    case 3:
      return client.order("agent.remove", {{"name", name}});
    case 4:
    case 5:
    case 6:
      return reload(draw_policy(dice_));
    case 7:
      return client.order("policy.reload", {{"text", draw_broken_policy(dice_)}});
    case 8:
      return client.order("agent.quarantine", {{"name", name}});
    case 9:
      return recall(agent);
    case 10:
      return client.order("store.clear", {{"store", "files"}});
    case 11:
    case 12:
      if (agent.client.known.empty()) return;
      for (const auto* verb : {"dead_letters.retry", "erase"})
        client.order(verb, {{"id", to_string(dice_.pick(agent.client.known).ref.id)}});
      return;
    default:
      for (int count = 0; count < 3; ++count)
        client.order("agent.clear", {{"name", dice_.pick(cast_).part.name}});
  }
}

}  // namespace sealbus::simulation
