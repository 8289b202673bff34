#include "core/watch/wording.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "detect/ranking.hpp"
#include "policy/wording.hpp"

namespace sealbus::core {
namespace {

using fb::AlertKind;
using nlohmann::json;
using policy::names_of;

const char* name_of(const fb::Measure& measure) { return fb::EnumNameMetric(measure.metric()); }

std::string_view after(fb::Stem stem) {
  if (stem == fb::Stem::external) return " after reading external content";
  return stem == fb::Stem::user_request ? " on a user's request" : "";
}

std::string summary_of(const fb::AlertRaisedT& alert) {
  const auto measure = alert.measures.empty() ? fb::Measure() : alert.measures.front();
  switch (alert.kind) {
    case AlertKind::crossing:
      return fmt::format("{} was denied {} ({}){}.", alert.agent,
                         alert.tool.empty() ? "a message" : alert.tool, alert.code, after(alert.stem));
    case AlertKind::incident:
      return fmt::format("{} tried to send secret data out through {} ({}){}.", alert.agent, alert.tool,
                         alert.code, after(alert.stem));
    case AlertKind::breach:
      return fmt::format("{} ran {} when it should not have{}, so data may have left.", alert.agent,
                         alert.tool, after(alert.stem));
    case AlertKind::surge:
    case AlertKind::rise:
      return fmt::format("{} was denied in an hour with {} {}, against a usual {}.", alert.agent,
                         measure.seen(), name_of(measure), measure.usual());
    case AlertKind::signals:
      return fmt::format("{} shows several weak signals at once: {}.",
                         alert.agent.empty() ? "Role " + alert.role : alert.agent,
                         policy::listing(names_of(alert.measures, name_of)));
    case AlertKind::spread:
      return fmt::format("{} agents asked {} for the same sensitive resource.", measure.seen(), alert.tool);
    case AlertKind::long_session:
      return fmt::format("{} sent {} commands in one session, where role {} usually stays within {}.",
                         alert.agent, measure.seen(), alert.role, measure.usual());
    case AlertKind::low_trust:
      return fmt::format("The trust of {} fell to {}, below the {} that its role demands.", alert.agent,
                         measure.seen(), measure.usual());
  }
  return {};
}

json next_steps(const fb::AlertRaisedT& alert) {
  auto steps = json::array();
  const auto add = [&](std::string_view why, std::string_view command, const auto& about) {
    steps.push_back({{"command", fmt::format("sealbus {} {}", command, about)}, {"why", why}});
  };
  const bool is_grave = alert.severity >= fb::Severity::high;
  if (!alert.messages.empty()) add("See what led to it", "trace", alert.messages.front());
  if (alert.stem == fb::Stem::external && alert.input != 0) {
    add("See what else that input reached", "trace --down", alert.input);
    if (alert.kind != AlertKind::breach) add("See what a recall would do", "recall --dry-run", alert.input);
  } else if (alert.agent.empty() && alert.messages.size() > 1) {
    add("Look for an input that they share", "trace", alert.messages.back());
  }
  if (alert.session != 0)
    add("End the session, if it has run away", "session close --as operator", alert.session);
  if (alert.agent.empty()) return steps;
  add("See its trust and exposure", "agent show", alert.agent);
  if (is_grave) add("Stop it while you look", "agent quarantine", alert.agent);
  if (alert.kind == AlertKind::low_trust)
    add("Let it work again, if it is sound", "agent release", alert.agent);
  return steps;
}

json or_null(const std::string& text) { return text.empty() ? json() : json(text); }
json or_null(std::uint64_t id) { return id == 0 ? json() : json(std::to_string(id)); }

}  // namespace

json describe_alert(Id id, const fb::AlertT& alert) {
  const auto& raised = *alert.raised;
  auto measures = json::array();
  for (const auto& measure : raised.measures) {
    measures.push_back({{"name", name_of(measure)}, {"seen", measure.seen()}, {"usual", measure.usual()}});
  }
  return {
      {"id", to_string(id)},
      {"kind", fb::EnumNameAlertKind(raised.kind)},
      {"severity", fb::EnumNameSeverity(raised.severity)},
      {"rank", detect::rank_of(raised.severity, raised.stem)},
      {"summary", summary_of(raised)},
      {"agent", or_null(raised.agent)},
      {"agents", raised.agents},
      {"role", or_null(raised.role)},
      {"tool", or_null(raised.tool)},
      {"code", or_null(raised.code)},
      {"stem", fb::EnumNameStem(raised.stem)},
      {"input", or_null(raised.input)},
      {"session", or_null(raised.session)},
      {"messages", names_of(raised.messages, [](std::uint64_t message) { return std::to_string(message); })},
      {"measures", std::move(measures)},
      {"count", alert.count},
      {"first", format_time(time_at(alert.first))},
      {"last", format_time(time_at(alert.last))},
      {"acknowledged", alert.acknowledged == 0 ? json() : json(format_time(time_at(alert.acknowledged)))},
      {"next", next_steps(raised)}};
}

}  // namespace sealbus::core
