#include "core/cargo.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "state/containment.hpp"
#include "state/keyring.hpp"
#include "wire/runs.hpp"

namespace sealbus::core {
namespace {

constexpr std::size_t parcel_overhead = 320;
constexpr std::size_t heavy_bytes = 32 * limits::mib;

wire::Offset<fb::Parcel> pack_parcel(wire::Builder& builder, const state::Tree& tree,
                                     const wire::Column& bodies, const std::vector<wire::Leaf>& leaves) {
  const auto packed_bodies = bodies.pack(builder, leaves);
  const auto headers = tree.headers().pack(builder, leaves);
  const auto batch = fb::CreateBatch(builder, tree.seal().pack(builder), headers, packed_bodies);

  // Only the stamps of these leaves: the others' are not this agent's business.
  constexpr std::uint16_t unpacked = UINT16_MAX;
  std::vector<std::uint16_t> stamp_of_ruling(tree.rulings().size(), unpacked);
  std::vector<wire::Offset<fb::Stamp>> stamps;
  std::vector<std::uint16_t> stamp_of;
  stamp_of.reserve(leaves.size());
  for (const auto leaf : leaves) {
    auto& stamp = stamp_of_ruling[tree.ruling_of()[leaf]];
    if (stamp == unpacked) {
      stamp = stamps.size();
      const auto& ruling = tree.ruling(leaf);
      stamps.push_back(fb::CreateStamp(builder, wire::pack(builder, ruling.all_tags().names()),
                                       wire::pack(builder, ruling.source)));
    }
    stamp_of.push_back(stamp);
  }
  return fb::CreateParcel(builder, raw(tree.id()), raw(tree.time()), batch, builder.CreateVector(leaves),
                          wire::pack(builder, tree.proof(leaves)), builder.CreateVector(stamps),
                          builder.CreateVector(stamp_of));
}

wire::Offset<fb::Reference> pack_reference(wire::Builder& builder, const state::Logged& message,
                                           const fb::Binding& binding) {
  const auto header = message.header();
  return fb::CreateReference(
      builder, &binding, builder.CreateString(message.sender()), static_cast<fb::Type>(header.type()),
      raw(message.tree->time()), raw(message.ruling().session),
      wire::pack(builder, message.ruling().all_tags().names()), message.tree->payload_sizes()[message.leaf],
      header.expects_reply(), header.failed());
}

}  // namespace

void Cargo::add(const state::TreePtr& tree, wire::Leaf leaf) {
  ++count_;
  const bool withheld = !withhold_.empty() && tree->ruling(leaf).has_any(withhold_);
  add_to(messages_, tree, leaf, withheld);
  if (withheld) return;
  for (const auto& binding : tree->header(leaf).attachments()) {
    const Id id{binding.id()};
    if (!attached_.insert(id).second) continue;
    const auto attached = context_.state.log.tree(id);
    auto& horizon = context_.state.log.horizon;
    if (horizon.is_trimmed(id)) {
      attachments_.trimmed.push_back(binding);
      bytes_ += parcel_overhead;
      continue;
    }
    add_to(attachments_, attached, state::leaf_of(id),
           context_.state.is_revoked(attached->seal().key) || horizon.is_erased(id) ||
               state::is_discarded(context_.state, *attached, tree->id()));
  }
}

bool Cargo::is_heavy() const { return log_bytes_ >= heavy_bytes; }

void Cargo::add_to(Bundle& bundle, const state::TreePtr& tree, wire::Leaf leaf, bool withheld) {
  if (withheld) {
    if (bundle.withheld.empty() || bundle.withheld.back().tree != tree) log_bytes_ += tree->bytes();
    bundle.withheld.push_back({tree, leaf});
    bytes_ += parcel_overhead;
    return;
  }
  if (bundle.read.empty() || bundle.read.back().tree != tree || bundle.read.back().leaves.back() >= leaf) {
    bundle.read.push_back({tree});
    log_bytes_ += tree->bytes() + tree->body_bytes();
    bytes_ += parcel_overhead;
  }
  bundle.read.back().leaves.push_back(leaf);
  bytes_ += tree->headers()[leaf].size() + wire::salt_bytes + tree->payload_sizes()[leaf] + 24;
}

wire::Offset<fb::Goods> Cargo::hand_over(wire::Builder& builder, Link& link, fb::HandedT handed) {
  const auto messages = pack(builder, messages_, handed.read, handed.withheld);
  const auto attachments = pack(builder, attachments_, handed.attachments_read, handed.attachments_withheld);
  const auto certificates = builder.CreateVector(pack_certificates(builder, link));
  handed.agent = link.agent;
  if (context_.policy->detection.enabled) {
    for (const auto& [tree, leaves] : messages_.read)
      context_.handovers.push_back({link.agent, {tree, leaves.front()}});
  }
  if (count_ > 0) context_.record(std::move(handed));
  return fb::CreateGoods(builder, certificates, messages, attachments);
}

wire::Offset<fb::Bundle> Cargo::pack(wire::Builder& builder, const Bundle& bundle, wire::Runs& read,
                                     wire::Runs& withheld) {
  std::vector<wire::Offset<fb::Parcel>> parcels;
  for (const auto& [tree, leaves] : bundle.read) {
    parcels.push_back(pack_parcel(builder, *tree, context_.state.log.bodies(*tree).column(), leaves));
    for (const auto leaf : leaves) wire::append(read, tree->id() + leaf);
  }
  std::vector<wire::Offset<fb::Reference>> references;
  for (const auto& message : bundle.withheld) {
    references.push_back(pack_reference(builder, message, wire::bind(message.id(), message.digest())));
    wire::append(withheld, message.id());
  }
  for (const auto& binding : bundle.trimmed) {
    references.push_back(pack_reference(builder, context_.state.log.at(Id{binding.id()}), binding));
  }
  return fb::CreateBundle(builder, builder.CreateVector(parcels), builder.CreateVector(references));
}

std::vector<wire::Offset<fb::Certificate>> Cargo::pack_certificates(wire::Builder& builder, Link& link) {
  std::vector<wire::Offset<fb::Certificate>> certificates;
  for (const auto* bundle : {&messages_, &attachments_}) {
    for (const auto& slice : bundle->read) {
      const auto key = slice.tree->seal().key;
      // Every key file pins the broker's key.
      if (slice.tree->seal().sender == broker_name || !link.certified.insert(key).second) continue;
      const auto chain = state::chain_of(context_.state, *context_.state.views.keys.find(key));
      certificates.push_back(fb::CreateCertificate(builder, &chain));
    }
  }
  return certificates;
}

}  // namespace sealbus::core
