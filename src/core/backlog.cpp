#include "core/backlog.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sealbus::core {

Backlog::Backlog(Context& context) : context_(context) {
  context_.state.views.queues.scan([&](std::string_view key, const fb::QueueT& queue) {
    patterns_.add(queue.pattern, places_.size());
    places_.push_back({state::last_id(key), Id{queue.cursor}});
    for (const auto& lease : queue.leases) leased_[state::last_id(key)].push_back(lease.run());
  });
  auto& sidings = context_.state.sidings;
  for (auto queue = sidings.queue_from(Id::none); queue; queue = sidings.queue_from(*queue + 1)) {
    sidings_[*queue] = sidings.heads(*queue);
  }
}

bool Backlog::holds(Id queue, Id message) {
  const auto leased = leased_.find(queue);
  if (leased != leased_.end() && wire::contains(leased->second, message)) return true;
  const auto heads = sidings_.find(queue);
  return heads != sidings_.end() && std::ranges::any_of(heads->second, [&](const auto& head) {
           return head.second <= message && context_.state.sidings.contains(queue, head.first, message);
         });
}

Backlog::Owed Backlog::owed(const state::Tree& tree) {
  Owed owed;
  if (places_.empty() || context_.state.is_revoked(tree.seal().key)) return owed;
  std::vector<std::size_t> matching;
  std::string_view matched;
  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const Id id = tree.id() + leaf;
    const auto header = tree.header(leaf);
    // The broker's notices are only for some roles, and say nothing that a listing does not.
    if (!tree.is_routed(leaf) || header.type() == Type::notice ||
        identity::has_passed(header.deadline(), context_.now) || context_.state.log.horizon.is_erased(id)) {
      continue;
    }
    if (std::exchange(matched, header.subject()) != header.subject()) {
      matching.clear();
      patterns_.match(matched, matching);
    }
    for (const auto index : matching) {
      const auto [queue, cursor] = places_[index];
      if (id >= cursor || holds(queue, id)) wire::append(owed[queue], id);
    }
  }
  return owed;
}

std::string Backlog::name_of(Id queue) const {
  const auto& row = *context_.state.views.queues.find(queue);
  return fmt::format("{} of role {} on {}", row.group.empty() ? "a subscription" : "group " + row.group,
                     row.role, row.pattern);
}

void record_lapses(Context& context, Backlog::Owed owed) {
  for (auto& [queue, messages] : owed) {
    context.record(fb::LapsedT{.queue = raw(queue), .messages = std::move(messages)});
  }
}

}  // namespace sealbus::core
