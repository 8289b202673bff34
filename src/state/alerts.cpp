#include "state/alerts.hpp"

#include <algorithm>

#include "base/clock.hpp"

namespace sealbus::state {
namespace {

/// Keeps the first, where the trouble began, and the latest.
template <typename Item>
void fold(std::vector<Item>& kept, const std::vector<Item>& more, std::size_t most) {
  for (const auto& item : more) {
    if (std::ranges::find(kept, item) != kept.end()) continue;
    if (kept.size() >= most) kept.erase(kept.begin() + 1);
    kept.push_back(item);
  }
}

}  // namespace

std::string identity_of(const fb::AlertRaisedT& alert) {
  // One input's breaches are a case of their own. Denials are not, or an agent could open alerts at will.
  const std::uint64_t input = alert.kind == fb::AlertKind::breach ? alert.input : 0;
  return key_of(static_cast<std::uint64_t>(alert.kind), static_cast<std::uint64_t>(alert.stem), input,
                alert.resource, alert.agent, alert.role, alert.tool);
}

void note_alert(Views& views, Id id, Time time, const fb::AlertRaisedT& raised) {
  auto& alert = views.alerts.edit(raised.repeats != 0 ? Id{raised.repeats} : id);
  alert.count += raised.count;
  alert.last = raw(time);
  if (raised.repeats == 0) {
    alert.raised = std::make_unique<fb::AlertRaisedT>(raised);
    alert.first = raw(time);
    views.open_alerts.edit(identity_of(raised)).id = raw(id);
    return;
  }
  fold(alert.raised->messages, raised.messages, limits::alert_messages);
  fold(alert.raised->agents, raised.agents, limits::alert_agents);
  alert.raised->measures = raised.measures;
}

void close_alert(Views& views, Time time, const fb::AlertAcknowledgedT& acknowledged) {
  auto& alert = views.alerts.edit(acknowledged.alert);
  alert.acknowledged = raw(time);
  const auto identity = identity_of(*alert.raised);
  const auto* open = views.open_alerts.find(identity);
  if (open != nullptr && open->id == acknowledged.alert) views.open_alerts.erase(identity);
}

void note_trust(Views& views, Time time, const fb::TrustChangedT& change) {
  auto& entries = views.trust.edit(change.agent).entries;
  if (entries.size() >= limits::trust_entries) {
    // The lightest goes, so that a run of small violations cannot push a grave one out of the explanation.
    constexpr std::int64_t a_week = Duration(std::chrono::weeks(1)).count();
    const auto weight = [&](const auto& entry) {
      return raw(time) - entry->time > a_week ? 0 : entry->change->lost;
    };
    entries.erase(std::ranges::min_element(entries, {}, weight));
  }
  auto& entry = *entries.emplace_back(std::make_unique<fb::TrustEntryT>());
  entry.time = raw(time);
  entry.change = std::make_unique<fb::TrustChangedT>(change);
}

}  // namespace sealbus::state
