#include "lineage/records.hpp"

#include <algorithm>

#include "base/names.hpp"

namespace sealbus::lineage {
namespace {

Id last_before(const std::set<Id>& ids, Id end) {
  const auto after = ids.lower_bound(end);
  return after == ids.begin() ? Id::none : *std::prev(after);
}

}  // namespace

std::vector<Id> Records::children(Id id) {
  const Id tree = state::entry_of(id);
  const Edges* edges = edges_.find(tree);
  if (edges == nullptr) {
    auto found = state.indexes.edges_from(tree);
    std::ranges::stable_sort(found, {}, &state::Edge::parent);
    const auto bytes = found.size() * sizeof(state::Edge);
    edges = &edges_.insert(tree, std::move(found), bytes);
  }
  std::vector<Id> ids;
  auto edge = std::ranges::lower_bound(*edges, id, {}, &state::Edge::parent);
  for (; edge != edges->end() && edge->parent == id; ++edge) {
    if (ids.empty() || ids.back() != edge->child) ids.push_back(edge->child);
  }
  return ids;
}

std::vector<Holding> Records::holdings(Id id) {
  const Id tree = state::entry_of(id);
  const Shares* shares = shares_.find(tree);
  if (shares == nullptr) {
    Shares found;
    state.views.shares.scan(
        [&](std::string_view key, const fb::SharesT& row) {
          for (const auto& share : row.shares) found.emplace_back(state::name_at(key, 1 + sizeof(Id)), share);
        },
        tree);
    const auto bytes = found.size() * sizeof(Shares::value_type);
    shares = &shares_.insert(tree, std::move(found), bytes);
    has_shares_ = true;
  }
  std::vector<Holding> holdings;
  const auto leaf = state::leaf_of(id);
  for (const auto& [agent, share] : *shares) {
    if (share.first() <= leaf && leaf < share.end()) {
      holdings.push_back({agent, Id{share.handover()}, share.withheld()});
    }
  }
  return holdings;
}

bool Records::held_unread(const state::Logged& message, const state::Logged& earlier) {
  // Only a tag makes a reference, and its holder then carries that tag.
  if (message.ruling().carried.empty() || message.sender() == earlier.sender()) return false;
  return std::ranges::none_of(holdings(earlier.id()), [&](const Holding& holding) {
    return !holding.withheld && holding.handover < message.id() && holding.agent == message.sender();
  });
}

std::vector<Id> Records::reach_of(Id session) {
  std::vector<Id> sessions = {session};
  while (sessions.back() != Id::none)
    sessions.push_back(Id{state::session_row(state.views, sessions.back()).parent});
  return sessions;
}

Id Records::agent_cleared(const std::string& agent, Id end) {
  const auto* row = state.views.agents.find(agent);
  const Id latest = row != nullptr ? Id{row->cleared} : Id::none;
  if (latest < end) return latest;
  read_clearings();
  return last_before(agent_clearings_[agent], end);
}

Id Records::store_cleared(const std::string& store, Id end) {
  read_clearings();
  return last_before(store_clearings_[store], end);
}

void Records::note(Id id, const fb::Entry& entry) {
  if (const auto* agent = entry.event_as_AgentCleared()) agent_clearings_[agent->agent()->str()].insert(id);
  if (const auto* store = entry.event_as_StoreCleared()) store_clearings_[store->store()->str()].insert(id);
  if (entry.event_as_Handed() != nullptr && std::exchange(has_shares_, false)) shares_.clear();
}

// A clearing by version 0.1.0 is not in the index. It is the entry right after one of the operator's orders.
void Records::read_clearings() {
  if (std::exchange(has_clearings_, true)) return;
  const auto read = [&](Id id) {
    const auto stored = state.log.entry(id);
    if (stored) note(id, stored->root<fb::Entry>());
    return stored.has_value();
  };
  state.indexes.clearings_since(horizon_, read);
  state.indexes.sent_since(operator_name, state::entry_of(horizon_),
                           [&](const state::Sent& order) { return read(state::entry_after(order.tree)); });
}

}  // namespace sealbus::lineage
