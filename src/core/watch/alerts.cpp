#include "core/watch/alerts.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/names.hpp"
#include "core/notices.hpp"
#include "core/watch/wording.hpp"
#include "detect/ranking.hpp"
#include "state/alerts.hpp"

namespace sealbus::core {
namespace {

template <typename Item>
void keep_first(std::vector<Item>& items, std::size_t most) {
  if (items.size() > most) items.resize(most);
}

}  // namespace

Id find_open_alert(Context& context, const fb::AlertRaisedT& alert) {
  auto& views = context.state.views;
  const auto* open = views.open_alerts.find(state::identity_of(alert));
  if (open == nullptr) return Id::none;
  const Duration quiet = context.now - time_at(views.alerts.find(open->id)->last);
  return quiet < context.policy->detection.repeat_window ? Id{open->id} : Id::none;
}

Id raise_alert(Context& context, fb::AlertRaisedT alert) {
  if (const auto* agent = context.state.views.agents.find(alert.agent)) alert.role = agent->role;
  alert.severity = detect::severity_of(alert.kind, alert.stem);
  keep_first(alert.messages, limits::alert_messages);
  keep_first(alert.agents, limits::alert_agents);

  const Id open = find_open_alert(context, alert);
  alert.repeats = raw(open);
  const auto topic = fmt::format("{}{}.{}", alerts_topic_prefix, fb::EnumNameSeverity(alert.severity),
                                 fb::EnumNameAlertKind(alert.kind));
  const Id id = context.record(std::move(alert));
  if (open != Id::none) return open;
  announce(context, topic, describe_alert(id, *context.state.views.alerts.find(id)));
  return id;
}

}  // namespace sealbus::core
