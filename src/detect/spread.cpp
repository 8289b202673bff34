#include "detect/spread.hpp"

namespace sealbus::detect {
namespace {

/// Counting further would tell nothing new, and make each ask cost as much as the fleet is large.
constexpr std::size_t most_beyond_limit = 1000;

}  // namespace

void Spread::restore(std::string_view name, const AgentProfile& agent) {
  for (const auto& ask : agent.asks.entries) askers_[ask.key].push_back({std::string(name), ask});
}

void Spread::forget(std::string_view name, std::uint64_t resource) {
  const auto known = askers_.find(resource);
  if (known == askers_.end()) return;
  std::erase_if(known->second, [&](const Asker& asker) { return asker.agent == name; });
  if (known->second.empty()) askers_.erase(known);
}

Finding Spread::ask(AgentProfile& agent, const Act& act, std::uint64_t resource) {
  const auto is_stale = [&](const Ask& ask) {
    return !is_within(ask.minute, act.minute(), minutes_in(act.rules.spread_window));
  };
  auto& own = agent.asks.entries;
  while (!own.empty() && (agent.asks.is_full() || is_stale(own.front()))) {
    forget(act.agent, own.front().key);
    own.erase(own.begin());
  }
  const Ask ask{resource, act.message, act.minute()};
  const Ask earlier = std::exchange(agent.asks.touch(resource), ask);

  auto& askers = askers_[resource];
  std::erase_if(askers, [&](const Asker& asker) { return is_stale(asker.ask) || asker.agent == act.agent; });
  if (askers.size() >= act.rules.spread_agents + most_beyond_limit) askers.erase(askers.begin() + 1);
  askers.push_back({std::string(act.agent), ask});
  if (!is_stale(earlier) || askers.size() <= act.rules.spread_agents) return std::nullopt;

  fb::AlertRaisedT alert{.kind = fb::AlertKind::spread, .resource = resource};
  alert.measures.emplace_back(fb::Metric::agents, askers.size(), act.rules.spread_agents);
  // The newcomer first, so that it is not what a long list loses, then the earliest.
  auto listed = askers;
  std::sort(listed.begin(), listed.end() - 1,
            [](const Asker& left, const Asker& right) { return left.ask.message < right.ask.message; });
  std::rotate(listed.begin(), listed.end() - 1, listed.end());
  for (auto& asker : listed) {
    alert.agents.push_back(std::move(asker.agent));
    alert.messages.push_back(raw(asker.ask.message));
  }
  return alert;
}

}  // namespace sealbus::detect
