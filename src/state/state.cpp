#include "state/state.hpp"

#include <algorithm>

#include "state/apply.hpp"
#include "state/zones.hpp"

namespace sealbus::state {
namespace {

/// Messages of a tree mostly share their ruling with a near neighbour, so only those are searched.
std::uint16_t intern(std::vector<Ruling>& rulings, const Ruling& ruling) {
  constexpr std::size_t neighbours = 8;
  for (auto index = rulings.size(); index > 0 && rulings.size() - index < neighbours; --index) {
    if (rulings[index - 1] == ruling) return index - 1;
  }
  rulings.push_back(ruling);
  return rulings.size() - 1;
}

wire::Buffer pack_published(Time now, const Submission& submission, const std::vector<Ruling>& rulings,
                            const std::vector<std::uint16_t>& ruling_of) {
  wire::Builder builder(submission.headers.bytes() + 44 * ruling_of.size() + 256 * rulings.size() + 320);
  const auto headers = submission.headers.pack(builder);
  const auto digests = wire::pack(builder, submission.digests);
  std::vector<wire::Offset<fb::Ruling>> packed;
  packed.reserve(rulings.size());
  for (const auto& ruling : rulings) packed.push_back(ruling.pack(builder));
  std::vector<std::uint32_t> sizes(ruling_of.size());
  for (std::size_t leaf = 0; leaf < sizes.size(); ++leaf)
    sizes[leaf] = wire::payload_of(submission.bodies[leaf]).size();
  const auto published = fb::CreatePublished(builder, submission.seal.pack(builder), headers, digests,
                                             builder.CreateVector(packed), builder.CreateVector(ruling_of),
                                             builder.CreateVector(sizes));
  builder.Finish(fb::CreateEntry(builder, raw(now), fb::Event::Published, published.Union()));
  return wire::Buffer(builder);
}

}  // namespace

Id State::record(Time now, const fb::EventUnion& event) {
  builder_.Clear();
  builder_.Finish(fb::CreateEntry(builder_, raw(now), event.type, event.Pack(builder_)));
  const Id id = log.append(wire::finished(builder_));
  add_to_zone(views, id, now, event.type);
  chain.extend(id, wire::finished(builder_), now);
  if (observer != nullptr) observer->saw(id, event);
  apply_event(*this, id, now, event);
  return id;
}

TreePtr State::publish(Time now, const Submission& submission, const Rule& rule) {
  std::vector<Ruling> rulings;
  std::vector<std::uint16_t> ruling_of(submission.digests.size());
  Ruling ruling;
  for (std::size_t leaf = 0; leaf < ruling_of.size(); ++leaf) {
    const Envelope envelope{log.next() + leaf, submission.seal.sender, wire::Header(submission.headers[leaf]),
                            wire::payload_of(submission.bodies[leaf])};
    ruling.reset();
    rule(envelope, ruling);
    const auto known = rulings.size();
    ruling_of[leaf] = intern(rulings, ruling);
    if (rulings.size() > known || spans_sessions(ruling)) expose_sender(*this, envelope, ruling);
    advance_calls(*this, envelope, ruling);
  }
  const auto entry = pack_published(now, submission, rulings, ruling_of);
  auto tree = log.append_tree(entry, submission.bodies);
  chain.extend(tree->id(), entry.bytes(), now);
  indexes.add_tree(*tree);
  add_to_zone(views, *tree);
  if (observer != nullptr) observer->saw(*tree);
  return tree;
}

Access State::access(std::string_view agent, const Logged& message) {
  if (message.sender() == agent) return Access::full;
  auto access = Access::none;
  if (const auto* row = views.shares.find(message.tree->id(), agent)) {
    for (const auto& share : row->shares) {
      if (message.leaf < share.first() || message.leaf >= share.end()) continue;
      if (!share.withheld()) return Access::full;
      access = Access::reference;
    }
  }
  return access;
}

void State::hide_withdrawn_tags() {
  if (log.withdrawn().empty()) return;
  const auto tidy = [tags = log.withdrawn()](auto&... exposures) {
    (std::erase_if(exposures, [&](const auto& mark) { return tags.contains(mark->tag); }), ...);
  };
  views.agents.tidy_with([tidy](fb::AgentT& row) { tidy(row.exposure, row.sessionless, row.forgotten); });
  views.members.tidy_with([tidy](fb::MembershipT& row) { tidy(row.exposure); });
  views.stores.tidy_with([tidy](fb::StoredT& row) { tidy(row.here, row.below); });
}

bool State::is_revoked(identity::KeyId key) {
  const auto* row = views.keys.find(key);
  return row != nullptr && is_revoked(*row);
}

bool State::is_revoked(const fb::KeyT& key) {
  if (key.revoked || key.issuer == 0 || key.certificate->kind != fb::KeyKind::renewal) return key.revoked;
  const auto* first = views.keys.find(key.issuer);
  return first == nullptr || key.entry >= first->revoked_from;
}

}  // namespace sealbus::state
