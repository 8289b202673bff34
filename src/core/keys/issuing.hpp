#pragma once

#include "core/control.hpp"
#include "state/keyring.hpp"

// What the verbs that add and revoke keys share. Like those, these throw their denials.
namespace sealbus::core {

/// The order's `public_key`.
identity::PublicKey ordered_key(const Order& order);
void require_new_key(Context& context, const identity::PublicKey& key);
void require_role(Context& context, const std::string& role);
/// Refuses a name that is, or ever was, of another kind.
void require_kind(Context& context, const std::string& name, fb::KeyKind kind);
/// The order's `lifetime_ms`, or else `otherwise`. 0 is a key that needs no renewal.
std::int64_t ordered_lifetime(const Order& order, std::int64_t otherwise = 0);

/// Completes a certificate with the order's `public_key` and `signature`, which `issuer` must have made.
fb::KeyAddedT certified(Context& context, const Order& order, identity::Certificate certificate,
                        identity::KeyId issuer);
/// The same for one that the order's sender issues, with the order's `expires_ms`.
fb::KeyAddedT issued(Context& context, const Order& order, identity::Certificate certificate);

/// The keys, not yet revoked, that `issuer` certified or that descend from those.
std::vector<std::uint64_t> keys_issued_by(Context& context, std::uint64_t issuer);
Effect revocation(Desk& desk, std::vector<std::uint64_t> keys);

}  // namespace sealbus::core
