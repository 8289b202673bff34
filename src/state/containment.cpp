#include "state/containment.hpp"

#include <algorithm>

#include "state/apply.hpp"

namespace sealbus::state {

const fb::QuarantineT* quarantine_of(State& state, std::string_view agent) {
  const auto* row = state.views.quarantines.find(agent);
  return row != nullptr && row->since != 0 ? row : nullptr;
}

bool is_anyone_quarantined(State& state) {
  const auto* row = state.views.containment.find();
  return row != nullptr && row->quarantined > 0;
}

bool is_discarded(State& state, const Tree& tree, Id taker) {
  const auto* row = state.views.quarantines.find(tree.seal().sender);
  return row != nullptr && std::ranges::any_of(row->discarded, [&](const fb::Run& period) {
           return raw(tree.id()) < period.end() &&
                  (raw(tree.id()) >= period.first() || raw(taker) < period.end());
         });
}

std::span<const std::unique_ptr<fb::ScreenT>> screens(State& state) {
  const auto* row = state.views.containment.find();
  if (row == nullptr) return {};
  return row->screens;
}

void begin_quarantine(Views& views, Id id, Time time, const fb::QuarantinedT& event) {
  auto& row = views.quarantines.edit(event.agent);
  row.since = raw(id);
  row.time = raw(time);
  row.reason = event.reason;
  row.automatic = event.automatic;
  ++views.containment.edit().quarantined;
}

void end_quarantine(Views& views, Id id, const fb::ReleasedT& event) {
  auto& row = views.quarantines.edit(event.agent);
  if (event.discard) row.discarded.emplace_back(row.since, raw(id));
  row.since = 0;
  --views.containment.edit().quarantined;
}

void note_screen(Views& views, Id queue, const fb::QueueOpenedT& event) {
  if (event.group != screen_group) return;
  views.containment.edit().screens.push_back(
      std::make_unique<fb::ScreenT>(fb::ScreenT{{}, raw(queue), event.role, event.pattern, event.cursor}));
}

void close_queue(State& state, Id queue) {
  if (const auto* row = state.views.queues.find(queue); row != nullptr && is_screen(*row)) {
    std::erase_if(state.views.containment.edit().screens,
                  [&](const auto& screen) { return screen->queue == raw(queue); });
  }
  state.views.queues.erase(queue);
  state.sidings.clear_some(queue);
}

void park(State& state, const fb::ParkedT& event) {
  auto& queue = state.views.queues.edit(event.queue);
  forget(queue, event.messages);
  queue.cursor = std::max(queue.cursor, event.messages.back().end());
  state.sidings.add(Id{event.queue}, {Id{event.screen}, event.agent}, event.messages);
}

void resume(State& state, const fb::ResumedT& event) {
  state.sidings.remove(Id{event.queue}, {Id{event.screen}, event.agent}, event.messages);
  requeue(state.views.queues.edit(event.queue), event.messages);
}

}  // namespace sealbus::state
