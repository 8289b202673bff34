#include "wire/batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/names.hpp"

namespace sealbus::wire {
namespace {

Denial malformed(std::string reason) {
  return code::malformed(std::move(reason), "See docs/wire-format.md.");
}

}  // namespace

Seal Seal::unpack(const fb::Seal& table) {
  Seal seal{table.sender()->str(), identity::KeyId{table.key()}, Id{table.stream()}, table.first_counter(),
            table.count()};
  std::ranges::copy(view(table.signature()), seal.signature.begin());
  return seal;
}

Offset<fb::Seal> Seal::pack(Builder& builder) const {
  return fb::CreateSeal(builder, builder.CreateString(sender), static_cast<std::uint64_t>(key), raw(stream),
                        first_counter, count, builder.CreateVector(signature.data(), signature.size()));
}

std::string Seal::signed_bytes(const identity::BusId& bus, const Digest& root) const {
  std::string bytes = "sealbus1 tree   ";
  bytes.reserve(96 + sender.size());
  bytes.append(bus.begin(), bus.end());
  for (const auto number :
       {static_cast<std::uint64_t>(key), raw(stream), first_counter, std::uint64_t{count}}) {
    identity::append_little_endian(bytes, number);
  }
  bytes.append(root.begin(), root.end());
  return bytes += sender;
}

std::optional<Denial> check_payload_size(std::size_t bytes) {
  if (bytes <= limits::payload_bytes) return std::nullopt;
  return code::too_large(
      fmt::format("The payload is larger than the limit of {} MiB.", limits::payload_bytes / limits::mib),
      "Split it, or store it elsewhere and send its location.");
}

std::optional<Denial> check_batch(const fb::Batch& batch) {
  const auto& seal = *batch.seal();
  if (!is_name(view(seal.sender())) || seal.signature()->size() != sizeof(identity::Signature) ||
      seal.count() > limits::tree_leaves) {
    return malformed("A seal has an invalid sender, signature size or count.");
  }
  const Column headers(*batch.headers());
  const Column bodies(*batch.bodies());
  if (headers.size() > seal.count() || headers.size() != bodies.size() || !headers.is_well_formed() ||
      !bodies.is_well_formed()) {
    return malformed("A batch's columns do not fit its seal or each other.");
  }
  if (seal.count() > 1 && headers.bytes() + bodies.bytes() > limits::tree_bytes) {
    return code::too_large(
        fmt::format("A tree of several messages has at most {} KiB.", limits::tree_bytes / limits::kib),
        "Sign fewer messages together, and a large one alone.");
  }
  for (std::size_t index = 0; index < headers.size(); ++index) {
    if (bodies[index].size() < salt_bytes) return malformed("A body is shorter than its salt.");
    if (auto denial = check_payload_size(payload_of(bodies[index]).size())) return denial;
    if (auto denial = Header::check(headers[index])) return denial;
    if (seal.count() > 1 && Header(headers[index]).type() == Type::control) {
      return malformed("A control message must be alone in its tree.");
    }
  }
  return std::nullopt;
}

std::vector<Digest> digest_batch(const fb::Batch& batch, std::span<const Leaf> leaves) {
  const Column headers(*batch.headers());
  const Column bodies(*batch.bodies());
  const Id stream{batch.seal()->stream()};
  const auto first_counter = batch.seal()->first_counter();
  std::vector<Digest> digests(headers.size());
  for (std::size_t index = 0; index < digests.size(); ++index) {
    const auto counter = first_counter + (leaves.empty() ? index : leaves[index]);
    digests[index] = message_digest(stream, counter, headers[index], payload_digest(bodies[index]));
  }
  return digests;
}

Result<std::vector<Digest>> verify_batch(const fb::Batch& batch, const identity::BusId& bus,
                                         const identity::PublicKey& key) {
  if (auto denial = check_batch(batch)) return *denial;
  const auto seal = Seal::unpack(*batch.seal());
  if (batch.headers()->ends()->size() != seal.count)
    return malformed("A batch lacks some of its tree's leaves.");
  auto digests = digest_batch(batch);
  if (!key.verifies(seal.signed_bytes(bus, MerkleTree(digests).root()), seal.signature)) {
    return code::bad_signature("The signature does not verify for this bus under the connection's key.",
                               "Sign the exact bytes that you send, with the key that you connect with.");
  }
  return digests;
}

void BatchBuilder::add(std::string_view header, std::string_view salt, std::string_view payload) {
  headers_.add(header);
  const auto body = bodies_.add(salt, payload);
  digests_.push_back(message_digest(stream_, first_counter_ + size(), header, payload_digest(body)));
}

void BatchBuilder::reserve(std::size_t header_bytes, std::size_t body_bytes) {
  headers_.reserve(header_bytes);
  bodies_.reserve(body_bytes);
}

Seal BatchBuilder::seal(const identity::BusId& bus, std::string sender,
                        const identity::SecretKey& key) const {
  Seal seal{std::move(sender), key.id(), stream_, first_counter_, static_cast<std::uint32_t>(size())};
  seal.signature = key.sign(seal.signed_bytes(bus, MerkleTree(digests_).root()));
  return seal;
}

Offset<fb::Batch> BatchBuilder::pack(Builder& builder, const Seal& seal) const {
  const auto packed_bodies = bodies().pack(builder);
  const auto packed_headers = headers().pack(builder);
  return fb::CreateBatch(builder, seal.pack(builder), packed_headers, packed_bodies);
}

}  // namespace sealbus::wire
