#include "core/keys/succession.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "state/keyring.hpp"

namespace sealbus::core {
namespace {

/// Every key file pins this key or its succession, so it needs no signature.
void enrol_operator_key(Context& context, const identity::PublicKey& key) {
  auto& views = context.state.views;
  if (views.keys.find(key.id()) != nullptr) return;
  fb::KeyAddedT added;
  added.certificate = std::make_unique<fb::CertificateT>(wire::to_native({std::string(operator_name), key}));
  context.record(std::move(added));
}

void end_earlier_operator_keys(Context& context) {
  const auto keys = context.broker.bus.operator_keys(identity::Trust::even_retired);
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    enrol_operator_key(context, *key);
    if (*key == keys.front() || context.state.views.keys.find(key->id())->expires != 0) continue;
    context.record(
        fb::KeyRetiredT{.key = static_cast<std::uint64_t>(key->id()), .expires = raw(context.now)});
  }
}

}  // namespace

void adopt_broker_key(Context& context, identity::KeyFile file) {
  auto& views = context.state.views;
  const auto logged = state::successions_of(context.state);
  file.bus.learn(logged);
  const auto& all = file.bus.successions;
  const auto own_keys = file.bus.broker_keys();
  if ((views.keys.find(file.bus.operator_key.id()) == nullptr &&
       views.agents.find(operator_name) != nullptr) ||
      all.size() < logged.size() || !std::equal(logged.begin(), logged.end(), all.begin()) ||
      std::ranges::find(own_keys, file.key.public_key()) == own_keys.end()) {
    throw Error(code::no_bus("The data directory belongs to another bus than keys/broker.key.",
                             "Bring back the keys that go with it, or move it away."));
  }
  context.broker = std::move(file);
}

void record_successions(Context& context) {
  const auto& all = context.broker.bus.successions;
  for (auto index = state::successions_of(context.state).size(); index < all.size(); ++index)
    context.record(fb::SucceededT{.index = static_cast<std::uint32_t>(index), .text = all[index].hex()});
  end_earlier_operator_keys(context);
}

const identity::SecretKey* handshake_secret(const identity::KeyFile& broker) {
  const auto key = broker.bus.handshake_key();
  if (broker.key.public_key() == key) return &broker.key;
  return broker.former && broker.former->public_key() == key ? &*broker.former : nullptr;
}

std::size_t successions_to_reach(const identity::BusCard& card) {
  std::size_t count = card.successions.size();
  while (count > 0 && card.successions[count - 1].kind != identity::Succession::Kind::broker_key) --count;
  return count;
}

void visit_live_keys(
    Context& context,
    const std::function<void(const fb::AgentT& holder, identity::KeyId, const fb::KeyT&)>& visit) {
  auto& views = context.state.views;
  views.agents.scan([&](std::string_view name, const fb::AgentT& holder) {
    if (state::name_at(name, 1) == operator_name) return;
    for (const auto id : holder.keys) {
      const auto& key = *views.keys.find(id);
      const auto kind = key.certificate->kind;
      const bool has_use = kind == fb::KeyKind::token
                               ? key.issued < key.count
                               : kind == fb::KeyKind::named_operator || id == holder.keys.back();
      if (has_use && state::key_state(context.state, key, context.now) <= state::KeyState::lapsed)
        visit(holder, identity::KeyId{id}, key);
    }
  });
}

}  // namespace sealbus::core
