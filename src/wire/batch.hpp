#pragma once

#include <utility>

#include "wire/column.hpp"
#include "wire/digest.hpp"
#include "wire/header.hpp"

namespace sealbus::wire {

/// What one signature says about a tree of envelopes, apart from its root.
struct Seal {
  std::string sender;
  identity::KeyId key{};
  Id stream = Id::none;
  std::uint64_t first_counter = 0;
  std::uint32_t count = 0;
  identity::Signature signature{};

  /// From a table that has passed `check_batch`.
  static Seal unpack(const fb::Seal& table);
  Offset<fb::Seal> pack(Builder& builder) const;

  [[nodiscard]] std::string signed_bytes(const identity::BusId& bus, const Digest& root) const;
};

/// Checks the form of every envelope in a batch, which may be only part of its tree.
std::optional<Denial> check_batch(const fb::Batch& batch);

/// The digests of a checked batch's envelopes, which are these leaves of their tree, or else all of them.
std::vector<Digest> digest_batch(const fb::Batch& batch, std::span<const Leaf> leaves = {});

/// The digests of a whole tree, if it is well formed and `key` signed it for this bus.
Result<std::vector<Digest>> verify_batch(const fb::Batch& batch, const identity::BusId& bus,
                                         const identity::PublicKey& key);

std::optional<Denial> check_payload_size(std::size_t bytes);

/// Collects envelopes with consecutive counters, to be signed as one tree.
class BatchBuilder {
 public:
  BatchBuilder(Id stream, std::uint64_t first_counter) : stream_(stream), first_counter_(first_counter) {}

  void add(std::string_view header, std::string_view salt, std::string_view payload);
  void reserve(std::size_t header_bytes, std::size_t body_bytes);
  /// Frees the payloads of a batch that will not be sent again.
  void drop_bodies() { std::exchange(bodies_, {}); }

  [[nodiscard]] std::uint64_t first_counter() const { return first_counter_; }
  [[nodiscard]] Column headers() const { return headers_.column(); }
  [[nodiscard]] Column bodies() const { return bodies_.column(); }
  [[nodiscard]] std::span<const Digest> digests() const { return digests_; }
  [[nodiscard]] std::size_t size() const { return digests_.size(); }
  [[nodiscard]] std::size_t bytes() const { return headers().bytes() + bodies().bytes(); }

  /// Digests do not depend on the key, so a batch can be sealed again after a rotation.
  [[nodiscard]] Seal seal(const identity::BusId& bus, std::string sender,
                          const identity::SecretKey& key) const;
  Offset<fb::Batch> pack(Builder& builder, const Seal& seal) const;

 private:
  Id stream_;
  std::uint64_t first_counter_;
  ColumnBuilder headers_;
  ColumnBuilder bodies_;
  std::vector<Digest> digests_;
};

}  // namespace sealbus::wire
