#pragma once

#include <string>
#include <vector>

#include "identity/keys.hpp"

namespace sealbus::identity {

/// A change to the bus's own keys. The operator's and the broker's latest keys both sign it, so whoever
/// steals one of them cannot appoint its successor.
struct Succession {
  enum class Kind : std::uint8_t {
    operator_key,
    broker_key,
    /// What the operator's earlier keys certified counts no more.
    operator_retired,
    /// The broker shakes hands with its latest key from now on.
    broker_retired,
  };

  Kind kind{};
  /// The latest key of whoever it is about.
  PublicKey key;
  Signature by_operator{};
  Signature by_broker{};

  static std::optional<Succession> parse(std::string_view hex);
  [[nodiscard]] std::string hex() const;
  bool operator==(const Succession&) const = default;
};

/// Up to the first that does not parse.
std::vector<Succession> parse_successions(const std::vector<std::string>& texts);

/// Which of the operator's keys to believe.
enum class Trust : std::uint8_t { current, even_retired };

/// What anyone may know about a bus. Every key file pins a copy.
struct BusCard {
  BusId id{};
  /// Where agents dial, in the order to try. Never empty.
  std::vector<std::string> addresses;
  /// The keys that the bus began with.
  PublicKey broker_key;
  PublicKey operator_key;
  std::vector<Succession> successions;

  /// The latest first.
  [[nodiscard]] std::vector<PublicKey> operator_keys(Trust trust = Trust::current) const;
  [[nodiscard]] std::vector<PublicKey> broker_keys() const;
  /// The CURVE server's key. It outlasts a rotation, for the clients that have not heard of that.
  [[nodiscard]] PublicKey handshake_key() const;
  [[nodiscard]] std::vector<std::string> succession_texts() const;

  /// The next succession, which `append` accepts if these are the latest keys.
  [[nodiscard]] Succession sign(Succession::Kind kind, const PublicKey& key, const SecretKey& by_operator,
                                const SecretKey& by_broker) const;
  /// False, and nothing changes, unless it verifies as the next one.
  bool append(const Succession& succession);
  /// Appends those of a whole list that go on from this card's. True if there were any.
  bool learn(const std::vector<Succession>& all);
};

}  // namespace sealbus::identity
