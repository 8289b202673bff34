#pragma once

#include <memory>
#include <optional>

#include "state/keys.hpp"
#include "state/ruling.hpp"
#include "wire/batch.hpp"

namespace sealbus::state {

using wire::Leaf;

/// A Published entry: envelopes that share a signature, with their rulings and without their payloads.
class Tree {
 public:
  Tree(Id id, wire::Buffer entry);

  [[nodiscard]] Id id() const { return id_; }
  [[nodiscard]] Time time() const { return time_at(entry_.root<fb::Entry>().time()); }
  [[nodiscard]] const wire::Seal& seal() const { return seal_; }
  [[nodiscard]] Leaf size() const { return digests_.size(); }
  [[nodiscard]] std::size_t bytes() const {
    return entry_.bytes().size() + 2 * rulings_.size() * sizeof(Ruling);
  }

  [[nodiscard]] const wire::Column& headers() const { return headers_; }
  [[nodiscard]] wire::Header header(Leaf leaf) const { return wire::Header(headers_[leaf]); }
  [[nodiscard]] std::span<const Digest> digests() const { return digests_; }
  [[nodiscard]] std::span<const std::uint32_t> payload_sizes() const { return payload_sizes_; }
  /// About what loading its bodies reads.
  [[nodiscard]] std::size_t body_bytes() const;
  [[nodiscard]] const Ruling& ruling(Leaf leaf) const { return rulings_[ruling_of_[leaf]]; }
  [[nodiscard]] std::span<const Ruling> rulings() const { return rulings_; }
  [[nodiscard]] std::span<const std::uint16_t> ruling_of() const { return ruling_of_; }

  /// Whether subscribers to its topic may get this message.
  [[nodiscard]] bool is_routed(Leaf leaf) const {
    return ruling(leaf).verdict == Verdict::allowed && header(leaf).has_topic();
  }
  [[nodiscard]] std::vector<Digest> proof(std::span<const Leaf> leaves) const;

  /// Adds the tags to the rulings of these messages, which must all be its own. The entry stays as it is.
  void amend(const fb::TaggedT& tagged);
  void withdraw(const Tags& tags);

 private:
  void add_tags(const fb::TaggedT& tagged, std::span<const fb::Run> messages, Tags Ruling::*set);

  Tree(Id id, const fb::Published& published, wire::Buffer& entry);

  Id id_;
  wire::Buffer entry_;
  wire::Seal seal_;
  wire::Column headers_;
  std::span<const Digest> digests_;
  std::span<const std::uint32_t> payload_sizes_;
  std::vector<Ruling> rulings_;
  std::span<const std::uint16_t> ruling_of_;
  /// What `ruling_of_` shows once the tree is amended.
  std::shared_ptr<const std::vector<std::uint16_t>> amended_ruling_of_;
  mutable std::optional<wire::MerkleTree> merkle_;
};

using TreePtr = std::shared_ptr<const Tree>;

/// One message in the log.
struct Logged {
  TreePtr tree;
  Leaf leaf = 0;

  [[nodiscard]] Id id() const { return tree->id() + leaf; }
  [[nodiscard]] const std::string& sender() const { return tree->seal().sender; }
  [[nodiscard]] wire::Header header() const { return tree->header(leaf); }
  [[nodiscard]] const Ruling& ruling() const { return tree->ruling(leaf); }
  [[nodiscard]] const Digest& digest() const { return tree->digests()[leaf]; }
  [[nodiscard]] Ref ref() const { return {id(), digest(), ruling().session}; }
  /// What the broker recorded, or else what the sender declared.
  [[nodiscard]] std::string_view source() const {
    return ruling().source.empty() ? header().source() : ruling().source;
  }
};

/// A tree's salts and payloads.
class Bodies {
 public:
  explicit Bodies(wire::Buffer buffer) : buffer_(std::move(buffer)), column_(buffer_.root<fb::Column>()) {}

  [[nodiscard]] const wire::Column& column() const { return column_; }
  [[nodiscard]] std::string_view payload(Leaf leaf) const { return wire::payload_of(column_[leaf]); }

 private:
  wire::Buffer buffer_;
  wire::Column column_;
};

}  // namespace sealbus::state
