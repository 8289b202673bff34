#pragma once

#include <string>
#include <vector>

#include "identity/keys.hpp"
#include "sealbus/message.hpp"

namespace sealbus::identity {

/// As an expiry or a deadline: there is none.
inline constexpr Time never{};

inline bool has_passed(Time limit, Time now) { return limit != never && now >= limit; }

/// What anyone may know about a bus. Every key file pins a copy.
struct BusCard {
  BusId id{};
  /// Where agents dial, in the order to try. Never empty.
  std::vector<std::string> addresses;
  PublicKey broker_key;
  PublicKey operator_key;
};

/// The operator's word that a key belongs to a name on one bus.
struct Certificate {
  std::string name;
  PublicKey key;
  Time expires = never;
  Signature signature{};

  static Certificate issue(const BusId& bus, const SecretKey& operator_key, std::string name,
                           const PublicKey& key, Time expires);
  [[nodiscard]] bool is_from(const BusCard& bus) const;
};

}  // namespace sealbus::identity
