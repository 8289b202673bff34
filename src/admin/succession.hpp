#pragma once

#include "admin/operator.hpp"

// Changing the bus's own keys. Each step needs the root operator's key file and keys/broker.key, and brings
// keys/bus.pub and the key files beside it up to date.
namespace sealbus::admin {

identity::KeyId rotate_operator_key(Operator& root);
/// The broker signs with the new key at once, and shakes hands with the old one until that is retired.
identity::KeyId rotate_broker_key(Operator& root);

struct Reissue {
  std::size_t certified = 0;
  /// The names that lost a key.
  std::vector<std::string> revoked;
};

/// Certifies every key again under the operator's latest, then voids what the earlier ones signed. Keys that
/// were added from `leaked` on are revoked instead. With `force` it also believes keys that are retired.
Reissue retire_operator_keys(Operator& root, std::optional<Time> leaked = {}, bool force = false);
/// Refused while some key file has not heard of the broker's latest key, unless `force`.
void retire_broker_keys(Operator& root, bool force = false);

}  // namespace sealbus::admin
