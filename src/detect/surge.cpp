#include "detect/surge.hpp"

#include <cmath>
#include <utility>

namespace sealbus::detect {
namespace {

constexpr std::array columns = {fb::Metric::calls, fb::Metric::resources, fb::Metric::tools,
                                fb::Metric::messages};
/// About how much one task adds to each. Its calls name the same few resources again, and tools do not add
/// up.
constexpr std::array task_sizes = {10.0, 2.0, 0.0, 10.0};
constexpr Minute a_week = 7 * 24 * an_hour;
/// A usually quiet time of day still allows what this share of the agent's active hours stay within.
constexpr double ordinary_share = 0.75;

Counts sliding_hour(const AgentProfile& agent, Minute now) {
  const auto is_in_use = [&](const Habit& tool) { return is_within(tool.minute, now, an_hour); };
  return {agent.calls.total(now), agent.resources.estimate(now),
          static_cast<std::uint32_t>(std::ranges::count_if(agent.tools.entries, is_in_use)),
          agent.messages.total(now)};
}

Counts least_baseline(const policy::Detection& rules) {
  const auto& least = rules.least_baseline;
  return {least.calls, least.resources, least.tools, least.messages};
}

struct Yardstick {
  /// What the history shows.
  std::uint32_t plain;
  /// The same, allowing for chance.
  std::uint32_t baseline;
};

/// Work comes in tasks, so by chance alone an hour that usually has n varies by the root of n times a task's
/// size. A few days of history seldom hold the worst of that.
Yardstick yardstick(const AgentProfile& agent, const policy::Detection& rules, Minute now,
                    std::size_t column) {
  const auto least = least_baseline(rules)[column];
  const auto usual = std::max(agent.history.peak_at_this_time(now, column),
                              agent.history.quantile(now, column, ordinary_share));
  if (columns[column] == fb::Metric::tools) return {std::max(least, usual), std::max(least, usual)};
  const auto chance = static_cast<std::uint32_t>(std::sqrt(task_sizes[column] * usual));
  return {std::max(least - least / 2, usual), std::max(least, saturating_sum(usual, chance))};
}

/// Age alone is no history: an agent may have been tried once, and put to work days later.
bool has_history(const AgentProfile& agent, const Act& act, Duration length) {
  const std::int64_t days = std::min<std::int64_t>(length / std::chrono::days(1), 7);
  return act.time - agent.since >= length && agent.history.active_days(act.minute()) >= days;
}

/// An hour that raised an alert must not become tomorrow's baseline, yet real growth must get in by degrees.
void discount_surge(AgentProfile& agent, const policy::Detection& rules, Minute now) {
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto usual = yardstick(agent, rules, now, column).baseline;
    for (auto& past : agent.history.hours) {
      if (now / an_hour - past.hour > 1) continue;
      past.counts[column] = std::min(past.counts[column], saturating_sum(usual, usual / 2));
    }
  }
}

}  // namespace

void begin_activity(AgentProfile& agent, const Act& act) {
  if (agent.active == act.minute()) return;
  if (agent.active == 0 || act.minute() > agent.active + a_week) {
    agent.since = act.time;
  } else {
    const auto last = sliding_hour(agent, agent.active);
    auto& peaks = agent.history.at(agent.active);
    for (std::size_t column = 0; column < peaks.size(); ++column)
      peaks[column] = std::max(peaks[column], last[column]);
    if (is_within(agent.surged, agent.active, an_hour)) discount_surge(agent, act.rules, agent.active);
  }
  agent.active = act.minute();
}

Finding find_surge(AgentProfile& agent, const Act& act) {
  const Minute now = act.minute();
  if (!is_within(agent.denied, now, an_hour) || agent.surged == now ||
      !has_history(agent, act, act.rules.learning / 3))
    return std::nullopt;
  const auto seen = sliding_hour(agent, now);
  auto surge = act.alert(fb::AlertKind::surge);
  auto rise = act.alert(fb::AlertKind::rise);
  for (std::size_t column = 0; column < seen.size(); ++column) {
    const auto [plain, baseline] = yardstick(agent, act.rules, now, column);
    if (seen[column] > act.rules.surge_factor * baseline)
      surge.measures.emplace_back(columns[column], seen[column], baseline);
    if (seen[column] > act.rules.surge_factor * plain)
      rise.measures.emplace_back(columns[column], seen[column], plain);
  }
  // A short history may be all weekend, so until it is long enough each finding counts for one step less.
  if (!has_history(agent, act, act.rules.learning)) rise.measures = std::exchange(surge.measures, {});
  const bool is_surge = !surge.measures.empty();
  if (rise.measures.empty() || std::exchange(is_surge ? agent.surged : agent.rose, now) == now)
    return std::nullopt;
  auto& alert = is_surge ? surge : rise;
  if (agent.denial != act.message) alert.messages.insert(alert.messages.begin(), raw(agent.denial));
  return std::move(alert);
}

}  // namespace sealbus::detect
