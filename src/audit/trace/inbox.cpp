#include "audit/trace/inbox.hpp"

#include <map>

#include "wire/runs.hpp"

namespace sealbus::audit {
namespace {

// What a step costs, in bytes of payload that would take as long to search.
constexpr std::size_t row_cost = 128;
constexpr std::size_t message_cost = 128;
constexpr std::size_t handover_cost = 4 * limits::kib;

void rank(std::vector<Received>& received) {
  std::ranges::sort(received, std::greater(), [](const Received& one) {
    return std::tuple(one.id, one.read, one.in_reach, one.handover);
  });
  const auto is_repeat = [](const Received& one, const Received& other) { return one.id == other.id; };
  received.erase(std::unique(received.begin(), received.end(), is_repeat), received.end());
  std::ranges::stable_sort(received, std::greater(), [](const Received& one) {
    return std::pair(one.read ? one.score : 0, one.handover);
  });
}

}  // namespace

std::vector<Received> Inbox::before(const state::Logged& message) {
  const auto recall = state::recall_of(message.ruling());
  const auto sessions = records_.reach_of(recall.value_or(Id::none));
  const Id cleared = records_.agent_cleared(message.sender(), message.id());
  const auto budget = std::min(spent_ + limits::search_hop_bytes, limits::search_bytes);

  std::vector<Received> received;
  records_.state.indexes.handovers_before(message.sender(), message.id(), [&](Id handover) {
    if (keep_ == Keep::matching && handover < cleared) return false;
    if (spent_ > budget) return complete_ = false;
    spent_ += row_cost;
    for (auto one : contents(handover)) {
      one.in_reach = recall && handover > cleared &&
                     (*recall == Id::none || std::ranges::count(sessions, one.session) > 0);
      if (keep_ == Keep::all || one.in_reach) received.push_back(one);
      spent_ += row_cost;
    }
    return true;
  });
  rank(received);
  return received;
}

template <typename Take>
void Inbox::read(const flatbuffers::Vector<const fb::Run*>* runs, Take take) {
  state::TreePtr tree;
  std::optional<state::Bodies> bodies;
  wire::for_each_id(wire::view(runs), [&](Id id) {
    if (!tree || tree->id() != state::entry_of(id)) {
      tree = records_.state.log.tree(id);
      spent_ += tree->bytes();
      if (!clues_.empty()) spent_ += bodies.emplace(records_.state.log.bodies(*tree)).column().bytes();
    }
    spent_ += message_cost;
    const state::Logged message{tree, state::leaf_of(id)};
    take(message, bodies ? clues_.find_in(bodies->payload(message.leaf)).score : 0);
  });
}

const std::vector<Received>& Inbox::contents(Id handover) {
  const auto [slot, is_new] = contents_.try_emplace(handover);
  auto& received = slot->second;
  if (!is_new) return received;
  records_.archive.check_stop();
  spent_ += handover_cost;
  const auto entry = records_.state.log.entry(handover).value();
  const auto& handed = *entry.root<fb::Entry>().event_as_Handed();

  std::multimap<Id, Id> carried_in;
  const auto keep = [&](Id id, Id session, std::size_t score, bool was_read) {
    if (keep_ == Keep::all || score > 0) received.push_back({id, handover, session, score, was_read});
  };
  read(handed.read(), [&](const state::Logged& message, std::size_t score) {
    keep(message.id(), message.ruling().session, score, true);
    for (const auto& attachment : message.header().attachments()) {
      carried_in.emplace(Id{attachment.id()}, message.ruling().session);
    }
  });
  read(handed.attachments_read(), [&](const state::Logged& message, std::size_t score) {
    const auto [first, end] = carried_in.equal_range(message.id());
    for (auto carrier = first; carrier != end; ++carrier) keep(message.id(), carrier->second, score, true);
  });
  if (keep_ == Keep::matching) return received;
  for (const auto* runs : {handed.withheld(), handed.attachments_withheld()}) {
    read(runs, [&](const state::Logged& message, std::size_t score) {
      keep(message.id(), message.ruling().session, score, false);
    });
  }
  return received;
}

}  // namespace sealbus::audit
