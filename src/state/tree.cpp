#include "state/tree.hpp"

#include <map>
#include <numeric>

#include "wire/runs.hpp"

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

void Tree::amend(const fb::TaggedT& tagged) {
  add_tags(tagged, tagged.messages, &Ruling::taint);
  add_tags(tagged, tagged.carried, &Ruling::carried);
}

void Tree::withdraw(const Tags& tags) {
  for (auto& ruling : rulings_) {
    ruling.taint = ruling.taint.without(tags);
    ruling.carried = ruling.carried.without(tags);
    std::erase_if(ruling.origins, [&](const Origin& origin) { return tags.contains(origin.tag); });
  }
}

void Tree::add_tags(const fb::TaggedT& tagged, std::span<const fb::Run> messages, Tags Ruling::*set) {
  if (messages.empty()) return;
  std::map<std::uint16_t, std::vector<Leaf>> by_ruling;
  wire::for_each_id(messages, [&](Id id) {
    if (leaf_of(id) < size()) by_ruling[ruling_of_[leaf_of(id)]].push_back(leaf_of(id));
  });
  auto ruling_of = std::make_shared<std::vector<std::uint16_t>>(ruling_of_.begin(), ruling_of_.end());
  std::vector<std::size_t> sharers(rulings_.size());
  for (const auto index : ruling_of_) ++sharers[index];

  for (const auto& [index, leaves] : by_ruling) {
    auto ruling = rulings_[index];
    for (const auto& tag : tagged.tags) {
      if (!ruling.has_tag(tag)) ruling.origins.push_back({tag, Cause::added, Id{tagged.by}});
      if (!ruling.taint.contains(tag)) (ruling.*set).add(tag);
    }
    if (leaves.size() == sharers[index]) {
      rulings_[index] = std::move(ruling);
    } else if (ruling != rulings_[index]) {
      for (const Leaf leaf : leaves) (*ruling_of)[leaf] = rulings_.size();
      rulings_.push_back(std::move(ruling));
    }
  }
  ruling_of_ = *ruling_of;
  amended_ruling_of_ = std::move(ruling_of);
}

}  // namespace sealbus::state
