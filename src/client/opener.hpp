#pragma once

#include <unordered_map>
#include <unordered_set>

#include "sealbus/message.hpp"
#include "wire/batch.hpp"
#include "wire/frame.hpp"

namespace sealbus::client {

/// Turns what the broker sends into messages, trusting it with nothing that a signature can show.
class Opener {
 public:
  explicit Opener(identity::BusCard bus) : bus_(std::move(bus)) {}

  /// Call for all goods as they arrive: each certificate is sent only once.
  void learn(const fb::Goods& goods);
  /// The messages by ascending id. Throws `forged_delivery` unless every one verifies.
  std::vector<Message> open(const fb::Goods& goods);

  static std::size_t count(const fb::Goods& goods);

 private:
  /// With no `attachments`, each message gets bare references in their place.
  std::vector<Message> open(const fb::Bundle& bundle, const std::vector<Message>* attachments);
  std::vector<Digest> verify(const fb::Parcel& parcel);
  const identity::PublicKey& key_of(const wire::Seal& seal, Time committed) const;

  identity::BusCard bus_;
  std::unordered_map<identity::KeyId, identity::Certificate> certificates_;
  /// Recently verified seals: a tree often arrives in several parcels.
  std::unordered_set<std::string> verified_;
};

[[noreturn]] void throw_forged(std::string_view why);

}  // namespace sealbus::client
