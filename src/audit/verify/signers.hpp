#pragma once

#include <unordered_map>

#include "state/chain.hpp"

namespace sealbus::audit {

/// Whose each key is, from the bus's public card alone. Every signer is looked up here, by its key id.
class Signers {
 public:
  /// The successions count as far as they verify from the card.
  Signers(identity::BusCard card, const std::vector<identity::Succession>& successions);

  /// Whether it is a key of the operator's that is not retired, or a named operator's with the grant `trace`.
  [[nodiscard]] bool may_export(const identity::Certificate& signer) const;

  /// False, and it is not learnt, unless its chain leads to the operator.
  bool learn(const identity::Certificate& certificate);

  /// Why the signature is not that of a key that `name` had at that time. Empty if it is.
  [[nodiscard]] std::string fault(std::string_view name, identity::KeyId key, Time time,
                                  std::string_view signed_bytes, const identity::Signature& signature) const;
  [[nodiscard]] std::string fault(const wire::Seal& seal, const Digest& root, Time time) const;
  [[nodiscard]] std::string fault(const state::Checkpoint& checkpoint) const;

  [[nodiscard]] const identity::BusId& bus() const { return card_.id; }

 private:
  identity::BusCard card_;
  std::unordered_map<identity::KeyId, identity::Certificate> known_;
};

}  // namespace sealbus::audit
