#include "wire/merkle.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/limits.hpp"
#include "wire/digest.hpp"

using namespace sealbus;
using namespace sealbus::wire;

namespace {

std::vector<Digest> make_leaves(std::size_t count) {
  std::vector<Digest> digests;
  while (digests.size() < count) digests.push_back(fingerprint(std::to_string(digests.size())));
  return digests;
}

}  // namespace

TEST_CASE("any leaves of any tree prove its root, and nothing else does") {
  std::mt19937 random(1);
  for (std::size_t round = 1; round <= 400; ++round) {
    const auto count = round <= 70 ? round : 1 + random() % limits::tree_leaves;
    INFO("round ", round, ", ", count, " leaves");
    const auto all = make_leaves(count);
    const MerkleTree tree(all);

    std::vector<Leaf> positions(count);
    std::iota(positions.begin(), positions.end(), 0);
    std::vector<Leaf> leaves;
    const auto most = round % 2 == 0 ? count : 3;
    std::ranges::sample(positions, std::back_inserter(leaves), 1 + random() % most, random);
    std::vector<Digest> digests;
    digests.reserve(leaves.size());
    for (const Leaf leaf : leaves) digests.push_back(all[leaf]);
    const auto proof = tree.proof(leaves);
    CHECK(root_from_proof(count, leaves, digests, proof) == tree.root());
    CHECK(proof.empty() == (leaves.size() == count));

    auto changed = digests;
    changed[random() % changed.size()][random() % 32] ^= 1;
    CHECK(root_from_proof(count, leaves, changed, proof) != tree.root());
    changed = proof;
    changed.emplace_back();
    CHECK_FALSE(root_from_proof(count, leaves, digests, changed));
    if (proof.empty()) continue;

    changed = proof;
    changed[random() % changed.size()][random() % 32] ^= 1;
    CHECK(root_from_proof(count, leaves, digests, changed) != tree.root());
    changed.pop_back();
    CHECK_FALSE(root_from_proof(count, leaves, digests, changed));
    auto moved = leaves;
    ++moved[random() % moved.size()];
    CHECK(root_from_proof(count, moved, digests, proof) != tree.root());
  }
}

TEST_CASE("leaves must ascend within the tree") {
  const auto digests = make_leaves(2);
  for (const std::vector<Leaf>& leaves : {std::vector<Leaf>{}, {0}, {1, 0}, {1, 1}, {1, 2}}) {
    CHECK_FALSE(root_from_proof(2, leaves, digests, {}));
  }
}

TEST_CASE("repeating the last leaf makes another tree") {
  for (std::size_t count = 1; count <= 20; ++count) {
    auto digests = make_leaves(count);
    const auto root = MerkleTree(digests).root();
    digests.push_back(digests.back());
    CHECK(MerkleTree(digests).root() != root);
  }
}
