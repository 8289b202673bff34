#pragma once

#include "state/state.hpp"

// Keys: what events do to their rows, and what those rows mean.
namespace sealbus::state {

void add_key(Views& views, Id id, Time time, const fb::KeyAddedT& event);
void retire_key(fb::KeyT& key, Time expires);
void revoke_key(Views& views, std::uint64_t id);
void reissue_key(Views& views, const fb::KeyReissuedT& event);
void ask_rotation(Views& views, const fb::RotationAskedT& event);
void add_succession(Views& views, const fb::SucceededT& event);

enum class KeyState : std::uint8_t {
  valid,
  /// Its lifetime ran out before it was renewed. It may still do that, and nothing else.
  lapsed,
  expired,
  revoked,
};

KeyState key_state(State& state, const fb::KeyT& key, Time now);
std::string_view to_string(KeyState state);
/// Only the latest key of a name may renew itself, so a copy that is left behind is of no use for long.
bool is_latest(State& state, const fb::KeyT& key);
/// When its client should renew it, if ever.
std::optional<Time> renewal_due(State& state, const fb::KeyT& key);
/// Whether `key` is `earlier`, or a renewal that came after it: whoever had that file may have made this key.
bool stems_from(State& state, identity::KeyId key, identity::KeyId earlier);
/// Whether `issuer` certified the key, or a key that did.
bool descends_from(State& state, const fb::KeyT& key, std::uint64_t issuer);

/// With the certificates that lead from it to the operator.
fb::CertificateT chain_of(State& state, const fb::KeyT& key);
/// A name is an agent's, a token's or an operator's for good.
fb::KeyKind kind_of(State& state, const fb::AgentT& holder);
std::vector<identity::Succession> successions_of(State& state);

}  // namespace sealbus::state
