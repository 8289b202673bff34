#include "wire/merkle.hpp"

#include <algorithm>
#include <utility>

#include "wire/digest.hpp"

namespace sealbus::wire {
namespace {

constexpr std::size_t arity = 4;

Digest parent_of(std::span<const Digest> children) {
  return children.size() == 1 ? children.front() : node_digest(children);
}

/// Walks from the known leaves to the root. For each parent on the way it calls child(level, position, slot)
/// for every child, where slot is the child's place among the level's known nodes, then parent(slot).
template <typename OnChild, typename OnParent>
void climb(std::size_t width, std::span<const Leaf> leaves, OnChild child, OnParent parent) {
  std::vector<Leaf> known(leaves.begin(), leaves.end());
  for (std::size_t level = 0; width > 1; ++level, width = (width + arity - 1) / arity) {
    std::size_t parents = 0;
    for (std::size_t slot = 0; slot < known.size();) {
      const std::size_t group = known[slot] / arity;
      for (auto position = group * arity; position < std::min(width, (group + 1) * arity); ++position) {
        const bool is_known = slot < known.size() && known[slot] == position;
        child(level, position, is_known ? std::optional(slot++) : std::nullopt);
      }
      parent(parents);
      known[parents++] = static_cast<Leaf>(group);
    }
    known.resize(parents);
  }
}

}  // namespace

MerkleTree::MerkleTree(std::span<const Digest> leaves) {
  levels_.emplace_back(leaves.begin(), leaves.end());
  while (levels_.back().size() > 1) {
    const std::span<const Digest> below = levels_.back();
    std::vector<Digest> above;
    above.reserve(below.size() / arity + 1);
    for (std::size_t first = 0; first < below.size(); first += arity) {
      above.push_back(parent_of(below.subspan(first, std::min(arity, below.size() - first))));
    }
    levels_.push_back(std::move(above));
  }
}

std::vector<Digest> MerkleTree::proof(std::span<const Leaf> leaves) const {
  std::vector<Digest> hashes;
  climb(
      levels_.front().size(), leaves,
      [&](std::size_t level, std::size_t position, std::optional<std::size_t> slot) {
        if (!slot) hashes.push_back(levels_[level][position]);
      },
      [](std::size_t /*slot*/) {});
  return hashes;
}

std::optional<Digest> root_from_proof(std::size_t count, std::span<const Leaf> leaves,
                                      std::span<const Digest> digests, std::span<const Digest> proof) {
  if (leaves.empty() || leaves.size() != digests.size() || leaves.back() >= count ||
      std::ranges::adjacent_find(leaves, std::greater_equal<>()) != leaves.end()) {
    return std::nullopt;
  }
  std::vector<Digest> known(digests.begin(), digests.end());
  std::array<Digest, arity> children{};
  std::size_t child_count = 0;
  std::size_t used = 0;
  climb(
      count, leaves,
      [&](std::size_t /*level*/, std::size_t /*position*/, std::optional<std::size_t> slot) {
        auto& child = children[child_count++];
        if (slot) {
          child = known[*slot];
        } else if (used++ < proof.size()) {
          child = proof[used - 1];
        }
      },
      [&](std::size_t slot) {
        known[slot] = parent_of({children.data(), std::exchange(child_count, 0)});
      });
  if (used != proof.size()) return std::nullopt;
  return known.front();
}

}  // namespace sealbus::wire
