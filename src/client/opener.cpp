#include "client/opener.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"

namespace sealbus::client {
namespace {

constexpr std::size_t remembered_seals = 64;

}  // namespace

void throw_forged(std::string_view why) {
  throw Error(
      code::forged_delivery(fmt::format("The broker sent something that does not verify: {}.", why),
                            "Nothing of it was used. Tell an operator: the broker may be compromised."));
}

void Opener::learn(const fb::Goods& goods) {
  for (const auto* table : *goods.certificates()) {
    fb::CertificateT native;
    table->UnPackTo(&native);
    auto certificate = wire::unpack(native);
    if (certificate && certificate->is_of_agent() && !certificates_.contains(certificate->key.id()) &&
        certificate->is_from(bus_)) {
      certificate->issuer.reset();
      certificates_.emplace(certificate->key.id(), *certificate);
    }
  }
}

void Opener::make_room() {
  if (is_crowded()) earlier_certificates_ = std::exchange(certificates_, {});
}

std::size_t Opener::count(const fb::Bundle& bundle) {
  std::size_t count = bundle.references()->size();
  for (const auto* parcel : *bundle.parcels()) count += parcel->leaves()->size();
  return count;
}

Verified Opener::open(const wire::Buffer& frame, const fb::Goods& goods) {
  Verified verified{frame, open(*goods.messages()), open(*goods.attachments())};
  for (const auto& entry : verified.messages) {
    if (entry.reference != nullptr) continue;
    for (const auto& binding : wire::Header(entry.header).attachments()) {
      if (verified.attachment(binding) == nullptr)
        throw_forged("an attachment is not the one that its sender named");
    }
  }
  return verified;
}

std::vector<Entry> Opener::open(const fb::Bundle& bundle) {
  std::vector<Entry> entries;
  entries.reserve(count(bundle));
  for (const auto* parcel : *bundle.parcels()) {
    const auto digests = verify(*parcel);
    const wire::Column headers(*parcel->batch()->headers());
    const auto leaves = wire::view(parcel->leaves());
    const Id first{parcel->first_id()};
    const bool is_from_broker = wire::view(parcel->batch()->seal()->sender()) == broker_name;
    for (std::size_t index = 0; index < digests.size(); ++index) {
      const Type type = wire::Header(headers[index]).type();
      if (type == Type::control || (type == Type::notice) != is_from_broker) {
        throw_forged("its sender cannot have sent a message of its type");
      }
      entries.push_back({first + leaves[index], digests[index], nullptr, parcel, index, headers[index]});
    }
  }
  for (const auto* reference : *bundle.references()) {
    if (reference->type() >= fb::Type::control) throw_forged("a reference has an impossible type");
    entries.push_back(
        {Id{reference->binding()->id()}, wire::digest_of(reference->binding()->digest()), reference});
  }
  if (!std::ranges::is_sorted(entries, {}, &Entry::id)) std::ranges::sort(entries, {}, &Entry::id);
  return entries;
}

std::vector<Digest> Opener::verify(const fb::Parcel& parcel) {
  const auto& batch = *parcel.batch();
  const auto leaves = wire::view(parcel.leaves());
  const auto stamp_of = wire::view(parcel.stamp_of());
  if (wire::check_batch(batch) || leaves.size() != batch.headers()->ends()->size() ||
      leaves.size() != stamp_of.size() || std::ranges::max(stamp_of) >= parcel.stamps()->size()) {
    throw_forged("a parcel is malformed");
  }
  const auto seal = wire::Seal::unpack(*batch.seal());
  const auto key = key_of(seal, time_at(parcel.time()));
  auto digests = wire::digest_batch(batch, leaves);
  const auto root = wire::root_from_proof(seal.count, leaves, digests, wire::digests_of(parcel.proof()));
  if (!root) throw_forged("a proof does not fit its tree");

  auto signed_bytes = seal.signed_bytes(bus_.id, *root);
  if (verified_.contains(signed_bytes)) return digests;
  if (!key.verifies(signed_bytes, seal.signature)) throw_forged("the sender's signature is wrong");
  if (leaves.size() < seal.count) {
    if (verified_.size() == remembered_seals) verified_.clear();
    verified_.insert(std::move(signed_bytes));
  }
  return digests;
}

identity::PublicKey Opener::key_of(const wire::Seal& seal, Time committed) const {
  if (seal.sender == broker_name) {
    const auto keys = bus_.broker_keys();
    const auto key = std::ranges::find(keys, seal.key, &identity::PublicKey::id);
    return key != keys.end() ? *key : keys.front();
  }
  const auto& known = certificates_.contains(seal.key) ? certificates_ : earlier_certificates_;
  const auto certificate = known.find(seal.key);
  if (certificate == known.end() || certificate->second.name != seal.sender) {
    throw_forged("the operator has not certified its key for its sender");
  }
  if (identity::has_passed(certificate->second.expires, committed)) throw_forged("its key had expired");
  return certificate->second.key;
}

}  // namespace sealbus::client
