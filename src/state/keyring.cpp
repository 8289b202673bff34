#include "state/keyring.hpp"

#include <algorithm>

#include "base/names.hpp"

namespace sealbus::state {
namespace {

/// The longest chain has an operator, a token, an agent and a renewal.
constexpr int most_issuers = 3;

bool is_renewal(const fb::KeyT& key) { return key.certificate->kind == fb::KeyKind::renewal; }

/// An agent's row is written often, so it lists only its last renewals. Their own rows stay.
void drop_old_renewal(Views& views, std::vector<std::uint64_t>& keys, Time now) {
  const auto renews = [&](std::uint64_t id) { return is_renewal(*views.keys.find(id)); };
  if (static_cast<std::size_t>(std::ranges::count_if(keys, renews)) <= limits::listed_renewals) return;
  const auto oldest = std::ranges::find_if(keys, renews);
  retire_key(views.keys.edit(*oldest), now);
  keys.erase(oldest);
}

fb::CertificateT chain_within(State& state, const fb::KeyT& key, int issuers) {
  auto chain = *key.certificate;
  const auto* issuer = key.issuer == 0 || key.is_reissued ? nullptr : state.views.keys.find(key.issuer);
  if (issuer != nullptr && issuer->certificate && issuers > 0)
    chain.issuer = std::make_unique<fb::CertificateT>(chain_within(state, *issuer, issuers - 1));
  return chain;
}

}  // namespace

void add_key(Views& views, Id id, Time time, const fb::KeyAddedT& event) {
  const auto certificate = wire::unpack(*event.certificate);
  const auto& public_key = certificate.value().key;
  const auto key_id = static_cast<std::uint64_t>(public_key.id());
  auto& key = views.keys.edit(key_id);
  key.certificate = std::make_unique<fb::CertificateT>(*event.certificate);
  key.added = raw(time);
  key.entry = raw(id);
  key.expires = event.certificate->expires;
  key.issuer = event.issuer;
  key.lifetime = event.lifetime;
  key.role = event.role;
  key.count = event.count;
  key.successions = event.successions;
  if (event.lifetime > 0 && certificate.value().is_of_agent())
    retire_key(key, time + Duration(event.lifetime));
  if (event.issuer != 0 && views.keys.find(event.issuer) != nullptr) ++views.keys.edit(event.issuer).issued;
  views.curve_keys.edit(curve_key_part(public_key.curve)).id = key_id;

  auto& keys = views.agents.edit(event.certificate->name).keys;
  keys.push_back(key_id);
  if (is_renewal(key)) drop_old_renewal(views, keys, time);
}

void retire_key(fb::KeyT& key, Time expires) {
  if (!identity::has_passed(time_at(key.expires), expires)) key.expires = raw(expires);
}

void revoke_key(Views& views, std::uint64_t id) {
  auto& key = views.keys.edit(id);
  key.revoked = true;
  auto& first = is_renewal(key) ? views.keys.edit(key.issuer) : key;
  first.revoked_from = std::min(first.revoked_from, key.entry);
}

void reissue_key(Views& views, const fb::KeyReissuedT& event) {
  auto& key = views.keys.edit(event.key);
  key.certificate->signature = event.signature;
  key.is_reissued = true;
}

void ask_rotation(Views& views, const fb::RotationAskedT& event) {
  views.agents.scan([&](std::string_view /*name*/, const fb::AgentT& agent) {
    if (agent.role.empty() || agent.keys.empty() || (!event.role.empty() && agent.role != event.role)) return;
    views.keys.edit(agent.keys.back()).rotation_grace = event.grace;
  });
}

void add_succession(Views& views, const fb::SucceededT& event) {
  auto& texts = views.successions.edit().texts;
  if (texts.size() == event.index) texts.push_back(event.text);
}

KeyState key_state(State& state, const fb::KeyT& key, Time now) {
  if (state.is_revoked(key)) return KeyState::revoked;
  const Time expires = time_at(key.expires);
  if (!identity::has_passed(expires, now)) return KeyState::valid;
  const bool may_renew = renewal_due(state, key) && key.lifetime > 0 && now < expires + limits::lapsed_key &&
                         !identity::has_passed(time_at(key.certificate->expires), now);
  return may_renew ? KeyState::lapsed : KeyState::expired;
}

std::string_view to_string(KeyState state) {
  return std::array{"valid", "lapsed", "expired", "revoked"}.at(static_cast<std::size_t>(state));
}

bool is_latest(State& state, const fb::KeyT& key) {
  return state.views.keys.find(state.views.agents.find(key.certificate->name)->keys.back()) == &key;
}

std::optional<Time> renewal_due(State& state, const fb::KeyT& key) {
  if ((key.lifetime == 0 && key.rotation_grace == 0) || !is_latest(state, key) ||
      state.views.agents.find(key.certificate->name)->role.empty()) {
    return std::nullopt;
  }
  return time_at(key.added) + Duration(key.rotation_grace > 0 ? 0 : key.lifetime / 2);
}

bool stems_from(State& state, identity::KeyId key, identity::KeyId earlier) {
  if (key == earlier) return true;
  const auto* row = state.views.keys.find(key);
  const auto* from = state.views.keys.find(earlier);
  if (row == nullptr || from == nullptr || !is_renewal(*row) || row->entry < from->entry) return false;
  return row->issuer == (is_renewal(*from) ? from->issuer : static_cast<std::uint64_t>(earlier));
}

bool descends_from(State& state, const fb::KeyT& key, std::uint64_t issuer) {
  const auto* next = key.issuer == 0 ? nullptr : state.views.keys.find(key.issuer);
  return next != nullptr && (key.issuer == issuer || descends_from(state, *next, issuer));
}

fb::CertificateT chain_of(State& state, const fb::KeyT& key) {
  return chain_within(state, key, most_issuers);
}

fb::KeyKind kind_of(State& state, const fb::AgentT& holder) {
  if (holder.keys.empty()) return fb::KeyKind::agent;
  const auto& first = *state.views.keys.find(holder.keys.front())->certificate;
  return first.name == operator_name ? fb::KeyKind::named_operator : first.kind;
}

std::vector<identity::Succession> successions_of(State& state) {
  const auto* row = state.views.successions.find();
  return row != nullptr ? identity::parse_successions(row->texts) : std::vector<identity::Succession>();
}

}  // namespace sealbus::state
