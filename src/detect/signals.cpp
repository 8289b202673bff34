#include "detect/signals.hpp"

#include <bit>
#include <set>

namespace sealbus::detect {
namespace {

constexpr std::array<fb::Metric, signal_kinds> metrics = {fb::Metric::slower_calls, fb::Metric::new_resource,
                                                          fb::Metric::faster_topic,
                                                          fb::Metric::denial_upstream};
/// With fewer samples than this, nothing is usual yet.
constexpr std::uint32_t least_samples = 12;
/// One slow or quick result is luck, and a few milliseconds more are noise at any ratio.
constexpr int least_slow_results = 3;
constexpr std::uint32_t last_five_results = 0b11111;
constexpr double least_delay_ms = 100;
constexpr double least_extra_messages = 10;
/// To an agent that meets new resources more often than this, another is no news.
constexpr double most_novelty = 0.2;

bool exceeds(const Usual& usual, double sample, const Act& act, double margin) {
  return usual.samples >= least_samples && sample > act.rules.signal_factor * usual.mean &&
         sample >= usual.mean + margin;
}

/// An outlier moves the mean only so far, or it would hide the next.
void learn_warily(Usual& usual, double sample, const Act& act) {
  const double most = act.rules.signal_factor * usual.mean + 1;
  usual.learn(usual.samples < least_samples ? sample : std::min(sample, most));
}

Sign sign_of(double seen, const Usual& usual) {
  const auto whole = [](double value) {
    return static_cast<std::uint32_t>(std::min<double>(value + 0.5, UINT32_MAX));
  };
  return {.seen = whole(seen), .usual = whole(usual.mean)};
}

void add_sign(fb::AlertRaisedT& alert, std::size_t kind, const Sign& sign) {
  alert.measures.emplace_back(metrics[kind], sign.seen, sign.usual);
  if (std::ranges::count(alert.messages, raw(sign.message)) == 0) alert.messages.push_back(raw(sign.message));
}

Finding on_one_agent(const AgentProfile& agent, const Act& act, Minute window) {
  auto alert = act.alert(fb::AlertKind::signals);
  for (std::size_t kind = 0; kind < signal_kinds; ++kind) {
    if (is_within(agent.signs[kind].minute, act.minute(), window)) add_sign(alert, kind, agent.signs[kind]);
  }
  return alert.measures.size() >= act.rules.signals ? Finding(std::move(alert)) : std::nullopt;
}

/// In a large role someone always shows each signal, so one counts only if more agents show it than usual.
Finding on_one_role(const RoleProfile& role, const Act& act, Minute window) {
  fb::AlertRaisedT alert{.kind = fb::AlertKind::signals, .role = std::string(act.role)};
  std::set<std::string> agents;
  for (std::size_t kind = 0; kind < signal_kinds; ++kind) {
    const auto& sign = role.signs[kind];
    const auto showing = sign.agents.total(act.minute(), window);
    if (showing == 0) continue;
    const double usual = role.history.mean_at_this_time(act.minute(), kind) * window / an_hour;
    if (showing <= act.rules.signal_factor * usual) continue;
    add_sign(alert, kind, sign.latest);
    agents.insert(sign.agent);
  }
  // One agent's signals are that agent's alert.
  if (alert.measures.size() < act.rules.signals || agents.size() < 2) return std::nullopt;
  alert.agents.assign(agents.begin(), agents.end());
  return alert;
}

}  // namespace

std::optional<Sign> time_call(AgentProfile& agent, const Act& act, std::uint64_t tool, Duration took) {
  auto& habit = agent.tools.touch(tool);
  const auto milliseconds = static_cast<double>(std::max(took, Duration::zero()).count());
  const auto sign = sign_of(milliseconds, habit.usual);
  const bool is_slow = exceeds(habit.usual, milliseconds, act, least_delay_ms);
  habit.count = (habit.count << 1U | (is_slow ? 1U : 0U)) & last_five_results;
  learn_warily(habit.usual, milliseconds, act);
  return is_slow && std::popcount(habit.count) >= least_slow_results ? std::optional(sign) : std::nullopt;
}

std::optional<Sign> use_resource(AgentProfile& agent, const Act& act, std::uint64_t resource) {
  const bool is_new = std::exchange(agent.known_resources.touch(resource).minute, act.minute()) == 0;
  const bool is_settled = agent.novelty.samples >= least_samples && agent.novelty.mean <= most_novelty;
  agent.novelty.learn(is_new ? 1 : 0);
  return is_new && is_settled ? std::optional(Sign{.seen = 1}) : std::nullopt;
}

std::optional<Sign> use_topic(AgentProfile& agent, const Act& act, std::uint64_t topic,
                              std::uint32_t messages) {
  auto& habit = agent.topics.touch(topic);
  if (!is_within(habit.minute, act.minute(), minutes_in(act.rules.signal_window))) {
    if (habit.count > 0) learn_warily(habit.usual, habit.count, act);
    habit.minute = act.minute();
    habit.count = 0;
  }
  habit.count = saturating_sum(habit.count, messages);
  if (!exceeds(habit.usual, habit.count, act, least_extra_messages)) return std::nullopt;
  return sign_of(habit.count, habit.usual);
}

std::array<Finding, 2> note_signal(AgentProfile& agent, RoleProfile& role, const Act& act, Signal signal,
                                   Sign sign) {
  const auto kind = static_cast<std::size_t>(signal);
  const Minute now = act.minute();
  const Minute window = minutes_in(act.rules.signal_window);
  const bool has_counted = is_within(agent.signs[kind].counted, now, window);
  sign.message = act.message;
  sign.minute = now;
  sign.counted = has_counted ? agent.signs[kind].counted : now;
  agent.signs[kind] = sign;
  if (has_counted) return {};

  role.signs[kind].latest = sign;
  role.signs[kind].agent = act.agent;
  role.signs[kind].agents.add(now, 1);
  ++role.history.at(now)[kind];
  return {on_one_agent(agent, act, window), on_one_role(role, act, window)};
}

}  // namespace sealbus::detect
