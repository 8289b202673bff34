#include "audit/alerts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/watch/trust.hpp"
#include "core/watch/wording.hpp"
#include "detect/ranking.hpp"
#include "detect/trust.hpp"
#include "policy/wording.hpp"

namespace sealbus::audit {
namespace {

using nlohmann::json;

/// `names` is a generated enum's, which ends with a null.
template <typename Enum>
std::optional<Enum> read_enum(const Request& request, const char* key, const char* const* names) {
  if (!request.has(key)) return std::nullopt;
  const auto given = request.text(key);
  policy::Names known;
  for (; *names != nullptr; ++names) {
    if (given == *names) return static_cast<Enum>(known.size());
    known.emplace_back(*names);
  }
  throw Error(code::invalid_input(fmt::format("No alert has that {}.", key), policy::suggest(given, known)));
}

Time read_since(const Request& request, Time now) {
  if (!request.has("since")) return Time();
  const auto ago = parse_duration(request.text("since"));
  if (!ago)
    throw Error(code::invalid_input("`since` must be a length of time.", "Write one like 15m or 7d."));
  return now - *ago;
}

class Filter {
 public:
  Filter(const Request& request, Time now)
      : least_(read_enum<fb::Severity>(request, "severity", fb::EnumNamesSeverity())),
        kind_(read_enum<fb::AlertKind>(request, "kind", fb::EnumNamesAlertKind())),
        agent_(request.has("agent") ? request.name("agent") : ""),
        role_(request.has("role") ? request.name("role") : ""),
        since_(read_since(request, now)),
        all_(request.flag("all")) {}

  [[nodiscard]] bool admits(const fb::AlertT& alert) const {
    const auto& raised = *alert.raised;
    const bool has_agent = raised.agent == agent_ || std::ranges::count(raised.agents, agent_) > 0;
    return (all_ || alert.acknowledged == 0) && time_at(alert.last) >= since_ &&
           (!least_ || raised.severity >= *least_) && (!kind_ || raised.kind == *kind_) &&
           (agent_.empty() || has_agent) && (role_.empty() || raised.role == role_);
  }

 private:
  std::optional<fb::Severity> least_;
  std::optional<fb::AlertKind> kind_;
  std::string agent_;
  std::string role_;
  Time since_;
  bool all_;
};

json describe(Archive& archive, Id id) {
  const auto* alert = archive.state.views.alerts.find(id);
  if (alert == nullptr) {
    throw Error(
        code::not_found(fmt::format("There is no alert {}.", raw(id)), "See `sealbus alerts --all`."));
  }
  return core::describe_alert(id, *alert);
}

}  // namespace

std::string list_alerts(Archive& archive, const Request& request) {
  if (request.has("id")) {
    return json{{"alerts", json::array({describe(archive, request.id("id"))})}, {"omitted", 0}}.dump();
  }
  // An alert takes about 1 KiB, and the answer must fit in a report.
  const auto limit = std::min(request.limit(limits::listed_alerts), limits::report_bytes / (4 * limits::kib));
  const Filter filter(request, archive.now);
  std::set<std::tuple<unsigned, std::int64_t, Id>, std::greater<>> most_urgent;
  std::size_t matches = 0;
  archive.state.views.alerts.scan([&](std::string_view key, const fb::AlertT& alert) {
    archive.check_stop();
    if (!filter.admits(alert)) return;
    ++matches;
    most_urgent.emplace(detect::rank_of(alert.raised->severity, alert.raised->stem), alert.last,
                        state::last_id(key));
    if (most_urgent.size() > limit) most_urgent.erase(std::prev(most_urgent.end()));
  });
  auto alerts = json::array();
  for (const auto& [rank, last, id] : most_urgent) alerts.push_back(describe(archive, id));
  return json{{"alerts", std::move(alerts)}, {"omitted", matches - most_urgent.size()}}.dump();
}

json explain_trust(Archive& archive, std::string_view agent) {
  const auto& rules = archive.policy.detection.trust;
  const auto score = core::score_of(archive.state, archive.policy, agent, archive.now);
  auto changes = json::array();
  if (const auto* row = archive.state.views.trust.find(agent)) {
    for (const auto& entry : row->entries) {
      const auto& change = *entry->change;
      changes.push_back({{"time", format_time(time_at(entry->time))},
                         {"cause", change.count == 0 ? "pardon" : fb::EnumNameAlertKind(change.grade)},
                         {"count", change.count},
                         {"lost", (change.lost + detect::point / 2) / detect::point},
                         {"score", change.score / detect::point},
                         {"message", std::to_string(change.message)}});
    }
  }
  const auto wait = score < detect::full_score ? detect::time_to_recover(rules, score) : std::nullopt;
  return {{"score", score / detect::point},
          {"recovery_per_hour", rules.recovery_per_hour},
          {"full_at", wait ? json(format_time(archive.now + *wait)) : json()},
          {"changes", std::move(changes)}};
}

}  // namespace sealbus::audit
