#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sealbus/message.hpp"

namespace sealbus::wire {

/// A position in a tree. Lists of leaves ascend.
using Leaf = std::uint16_t;

/// A node has up to four children, which fill one BLAKE2b block. A lone child is promoted, never duplicated.
class MerkleTree {
 public:
  explicit MerkleTree(std::span<const Digest> leaves);

  [[nodiscard]] const Digest& root() const { return levels_.back().front(); }
  /// The hashes that lead from these leaves to the root: level by level, left to right.
  [[nodiscard]] std::vector<Digest> proof(std::span<const Leaf> leaves) const;

 private:
  std::vector<std::vector<Digest>> levels_;
};

/// The root of a tree of `count` leaves. Empty unless the leaves ascend within it and the proof fits exactly.
std::optional<Digest> root_from_proof(std::size_t count, std::span<const Leaf> leaves,
                                      std::span<const Digest> digests, std::span<const Digest> proof);

}  // namespace sealbus::wire
