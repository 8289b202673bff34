#include "client/opener.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"

namespace sealbus::client {
namespace {

constexpr std::size_t remembered_seals = 64;

Message attachment_for(const fb::Binding& binding, const std::vector<Message>* attachments) {
  Message bare{{Id{binding.id()}, wire::digest_of(binding.digest())}};
  bare.withheld = true;
  if (attachments == nullptr) return bare;
  const auto found = std::ranges::lower_bound(*attachments, bare.id, {}, &Message::id);
  if (found == attachments->end() || found->id != bare.id || found->digest != bare.digest) {
    throw_forged("an attachment is not the one that its sender named");
  }
  return *found;
}

void read_header(const wire::Header& header, const std::vector<Message>* attachments, Message& message) {
  message.type = header.type();
  message.session = header.session();
  message.expects_reply = header.expects_reply();
  message.failed = header.failed();
  (header.has_topic() ? message.topic : message.tool) = header.subject();
  message.parents.reserve(header.parents().size());
  for (const auto& parent : header.parents()) message.parents.push_back(Id{parent.id()});
  for (const auto& binding : header.attachments())
    message.attachments.push_back(attachment_for(binding, attachments));
  // The broker records where a tool's result came from. Any other source is the sender's word alone.
  if (message.source.empty() || message.type != Type::tool_result) message.source = header.source();
  if (!header.traceparent().empty()) message.traceparent = header.traceparent();
  if (header.deadline() != identity::never) message.deadline = header.deadline();
}

Message read_reference(const fb::Reference& reference) {
  if (reference.type() >= fb::Type::control) throw_forged("a reference has an impossible type");
  const auto& binding = *reference.binding();
  return {{Id{binding.id()}, wire::digest_of(binding.digest()), Id{reference.session()}},
          std::string(wire::view(reference.sender())),
          static_cast<Type>(reference.type()),
          time_at(reference.time()),
          wire::unpack(reference.taint()),
          reference.size(),
          reference.expects_reply(),
          reference.failed(),
          /*withheld=*/true};
}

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
    const auto certificate = wire::unpack(native);
    if (certificate && !certificates_.contains(certificate->key.id()) && certificate->is_from(bus_)) {
      certificates_.emplace(certificate->key.id(), *certificate);
    }
  }
}

std::size_t Opener::count(const fb::Goods& goods) {
  std::size_t count = goods.messages()->references()->size();
  for (const auto* parcel : *goods.messages()->parcels()) count += parcel->leaves()->size();
  return count;
}

std::vector<Message> Opener::open(const fb::Goods& goods) {
  const auto attachments = open(*goods.attachments(), nullptr);
  return open(*goods.messages(), &attachments);
}

std::vector<Message> Opener::open(const fb::Bundle& bundle, const std::vector<Message>* attachments) {
  std::vector<Message> messages;
  for (const auto* parcel : *bundle.parcels()) {
    const auto digests = verify(*parcel);
    const wire::Column headers(*parcel->batch()->headers());
    const wire::Column bodies(*parcel->batch()->bodies());
    const auto sender = wire::view(parcel->batch()->seal()->sender());
    if (messages.empty()) messages.reserve(digests.size());
    for (std::size_t index = 0; index < digests.size(); ++index) {
      const auto& stamp = *parcel->stamps()->Get(parcel->stamp_of()->Get(index));
      auto& message = messages.emplace_back();
      message.id = Id{parcel->first_id() + parcel->leaves()->Get(index)};
      message.digest = digests[index];
      message.sender = sender;
      message.time = time_at(parcel->time());
      message.taint = wire::unpack(stamp.taint());
      message.source = wire::view(stamp.source());
      message.payload = wire::payload_of(bodies[index]);
      message.size = message.payload.size();
      read_header(wire::Header(headers[index]), attachments, message);
      if (message.type == Type::control || (message.type == Type::notice) != (sender == broker_name)) {
        throw_forged("its sender cannot have sent a message of its type");
      }
    }
  }
  for (const auto* reference : *bundle.references()) messages.push_back(read_reference(*reference));
  if (!std::ranges::is_sorted(messages, {}, &Message::id)) std::ranges::sort(messages, {}, &Message::id);
  return messages;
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
  const auto& key = key_of(seal, time_at(parcel.time()));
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

const identity::PublicKey& Opener::key_of(const wire::Seal& seal, Time committed) const {
  if (seal.sender == broker_name) return bus_.broker_key;
  const auto certificate = certificates_.find(seal.key);
  if (certificate == certificates_.end() || certificate->second.name != seal.sender) {
    throw_forged("the operator has not certified its key for its sender");
  }
  if (identity::has_passed(certificate->second.expires, committed)) throw_forged("its key had expired");
  return certificate->second.key;
}

}  // namespace sealbus::client
