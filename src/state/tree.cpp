#include "state/tree.hpp"

#include <numeric>

namespace sealbus::state {

Tree::Tree(Id id, wire::Buffer entry) : Tree(id, *entry.root<fb::Entry>().event_as_Published(), entry) {}

Tree::Tree(Id id, const fb::Published& published, wire::Buffer& entry)
    : id_(id),
      entry_(std::move(entry)),
      seal_(wire::Seal::unpack(*published.seal())),
      headers_(*published.headers()),
      digests_(wire::digests_of(published.digests())),
      payload_sizes_(wire::view(published.payload_sizes())),
      ruling_of_(wire::view(published.ruling_of())) {
  rulings_.reserve(published.rulings()->size());
  for (const auto* ruling : *published.rulings()) rulings_.push_back(Ruling::unpack(*ruling));
}

std::size_t Tree::body_bytes() const {
  return std::accumulate(payload_sizes_.begin(), payload_sizes_.end(), size() * wire::salt_bytes);
}

std::vector<Digest> Tree::proof(std::span<const Leaf> leaves) const {
  if (leaves.size() == size()) return {};
  if (!merkle_) merkle_.emplace(digests_);
  return merkle_->proof(leaves);
}

}  // namespace sealbus::state
