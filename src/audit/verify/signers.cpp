#include "audit/verify/signers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::audit {

Signers::Signers(identity::BusCard card, const std::vector<identity::Succession>& successions)
    : card_(std::move(card)) {
  card_.learn(successions);
  for (const auto& key : card_.operator_keys(identity::Trust::even_retired))
    known_[key.id()] = {std::string(operator_name), key};
  for (const auto& key : card_.broker_keys()) known_[key.id()] = {std::string(broker_name), key};
}

bool Signers::may_export(const identity::Certificate& signer) const {
  const auto roots = card_.operator_keys();
  if (signer.name == operator_name) return std::ranges::find(roots, signer.key) != roots.end();
  return signer.kind == identity::Certificate::Kind::named_operator &&
         (signer.grants & identity::grant::trace) != 0 && signer.is_from(card_);
}

bool Signers::learn(const identity::Certificate& certificate) {
  if (const auto known = known_.find(certificate.key.id()); known != known_.end()) {
    const auto& had = known->second;
    return had.name == certificate.name && had.key == certificate.key && had.expires == certificate.expires;
  }
  // What a retired key certified is still history.
  if (!certificate.is_from(card_, identity::Trust::even_retired)) return false;
  known_[certificate.key.id()] = certificate;
  return true;
}

std::string Signers::fault(std::string_view name, identity::KeyId key, Time time,
                           std::string_view signed_bytes, const identity::Signature& signature) const {
  const auto known = known_.find(key);
  if (known == known_.end() || known->second.name != name) {
    return fmt::format("key {} is not certified for {}", to_string(key), printable(name));
  }
  if (identity::has_passed(known->second.expires, time))
    return fmt::format("key {} had expired", to_string(key));
  if (known->second.key.verifies(signed_bytes, signature)) return {};
  return fmt::format("the signature of {} does not verify", name);
}

std::string Signers::fault(const wire::Seal& seal, const Digest& root, Time time) const {
  return fault(seal.sender, seal.key, time, seal.signed_bytes(bus(), root), seal.signature);
}

std::string Signers::fault(const state::Checkpoint& checkpoint) const {
  return fault(broker_name, checkpoint.key, checkpoint.time, checkpoint.signed_bytes(bus()),
               checkpoint.signature);
}

}  // namespace sealbus::audit
