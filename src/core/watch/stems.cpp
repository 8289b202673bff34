#include "core/watch/stems.hpp"

#include "detect/grades.hpp"
#include "state/provenance.hpp"

namespace sealbus::core {
namespace {

/// An agent can be denied as often as it likes, so the search is short.
constexpr std::size_t most_ancestors = 16;
constexpr std::size_t most_handovers = 8;

/// Agents need not name their parents, so what they were last handed stands in for them.
void add_handed(state::State& state, const state::Logged& message, std::vector<Id>& ancestors) {
  std::vector<Id> handovers;
  state.indexes.handovers_before(message.sender(), message.id(), [&](Id handover) {
    handovers.push_back(handover);
    return handovers.size() < most_handovers;
  });
  for (const Id handover : handovers) {
    const auto entry = state.log.entry(handover);
    const auto* handed = entry ? entry->root<fb::Entry>().event_as_Handed() : nullptr;
    if (handed == nullptr || handed->queue() == 0) continue;
    const auto runs = wire::view(handed->read());
    if (!runs.empty()) ancestors.push_back(Id{runs.back().end() - 1});
  }
}

void add_parents(const state::Logged& message, std::vector<Id>& ancestors) {
  if (!message.ruling().has_true_parents()) return;
  for (const auto& parent : message.header().parents()) {
    if (ancestors.size() < most_ancestors) ancestors.push_back(Id{parent.id()});
  }
}

Id find_request(state::State& state, const state::Logged& message) {
  std::vector<Id> ancestors;
  add_parents(message, ancestors);
  if (ancestors.empty()) add_handed(state, message, ancestors);
  for (std::size_t next = 0; next < ancestors.size(); ++next) {
    const auto ancestor = state.log.message(ancestors[next]);
    if (!ancestor) continue;
    if (ancestor->header().type() == Type::user_request) return ancestor->id();
    add_parents(*ancestor, ancestors);
  }
  return Id::none;
}

std::string_view external_mark(Court& court, const state::Logged& message) {
  return detect::external_mark(court.policy->detection, message.ruling().taint);
}

}  // namespace

void find_stem(Court& court, const state::Logged& message, fb::AlertRaisedT& alert) {
  if (!external_mark(court, message).empty()) {
    alert.stem = fb::Stem::external;
    return;
  }
  alert.input = raw(find_request(court.state, message));
  alert.stem = alert.input != 0 ? fb::Stem::user_request : fb::Stem::unknown;
}

Id find_external_input(Court& court, const state::Logged& message) {
  return state::entry_point(court.state.log, message, external_mark(court, message)).id();
}

}  // namespace sealbus::core
