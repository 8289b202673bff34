#pragma once

#include <memory>
#include <string>

#include "identity/card.hpp"
#include "identity/grants.hpp"
#include "sealbus/message.hpp"

namespace sealbus::identity {

/// As an expiry or a deadline: there is none.
inline constexpr Time never{};

inline bool has_passed(Time limit, Time now) { return limit != never && now >= limit; }

/// Someone's word that a key belongs to a name on one bus. Each kind can be issued only by those before it in
/// the order operator, named operator, token, agent, renewal, which bounds a chain to four certificates.
struct Certificate {
  enum class Kind : std::uint8_t { agent, renewal, token, named_operator };

  std::string name;
  PublicKey key;
  Time expires = never;
  Signature signature{};
  Kind kind = Kind::agent;
  Grants grants = 0;
  /// Null if the operator's own key signed it.
  std::shared_ptr<const Certificate> issuer;

  /// An agent's.
  static Certificate issue(const BusId& bus, const SecretKey& issuer, std::string name, const PublicKey& key,
                           Time expires);
  void sign(const BusId& bus, const SecretKey& by) { signature = by.sign(signed_bytes(bus)); }
  [[nodiscard]] std::string signed_bytes(const BusId& bus) const;

  /// Whether its chain leads to the operator.
  [[nodiscard]] bool is_from(const BusCard& bus, Trust trust = Trust::current) const;
  [[nodiscard]] bool may_issue(const Certificate& other) const;
  [[nodiscard]] bool is_of_agent() const { return kind == Kind::agent || kind == Kind::renewal; }
};

/// A token for agents named PREFIX.ID has the name PREFIX.token.
inline constexpr std::string_view token_suffix = ".token";
/// Throws `invalid_input` unless its agents' names would be valid.
std::string token_name(std::string_view prefix);
/// The only name that a token can give to a key, so it can never speak for an agent that has another key.
std::string enrolled_name(std::string_view token, KeyId key);

}  // namespace sealbus::identity
