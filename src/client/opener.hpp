#pragma once

#include <unordered_map>
#include <unordered_set>

#include "base/limits.hpp"
#include "client/verified.hpp"
#include "wire/frame.hpp"

namespace sealbus::client {

/// Turns what the broker sends into messages, trusting it with nothing that a signature can show.
class Opener {
 public:
  explicit Opener(identity::BusCard bus) : bus_(std::move(bus)) {}

  [[nodiscard]] const identity::BusCard& card() const { return bus_; }
  void follow(identity::BusCard card) { bus_ = std::move(card); }
  /// Keys that renew themselves keep bringing certificates, and only a new Hello lets a client forget some.
  [[nodiscard]] bool is_crowded() const { return certificates_.size() >= limits::remembered_certificates; }
  /// Call with each Welcome.
  void make_room();

  /// Call for all goods as they arrive: each certificate is sent only once.
  void learn(const fb::Goods& goods);
  /// For goods that lie in `frame`. Throws `forged_delivery` unless all of them verify.
  Verified open(const wire::Buffer& frame, const fb::Goods& goods);

  static std::size_t count(const fb::Bundle& bundle);

 private:
  std::vector<Entry> open(const fb::Bundle& bundle);
  std::vector<Digest> verify(const fb::Parcel& parcel);
  identity::PublicKey key_of(const wire::Seal& seal, Time committed) const;

  identity::BusCard bus_;
  std::unordered_map<identity::KeyId, identity::Certificate> certificates_;
  /// For what arrived before the last `make_room` and has yet to be opened.
  std::unordered_map<identity::KeyId, identity::Certificate> earlier_certificates_;
  /// Recently verified seals: a tree often arrives in several parcels.
  std::unordered_set<std::string> verified_;
};

[[noreturn]] void throw_forged(std::string_view why);

}  // namespace sealbus::client
