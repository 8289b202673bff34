#include "scoreboard.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "detect/ranking.hpp"
#include "state/alerts.hpp"

namespace sealbus::test {

using namespace std::chrono_literals;

void Scoreboard::expect(const std::vector<Plant>& plants) {
  plants_ = plants;
  caught_ = rose_ = std::vector(plants.size(), false);
}

void Scoreboard::add(Time time, fb::AlertRaisedT alert) {
  auto& last = open_[state::identity_of(alert)];
  const bool is_new = time - std::exchange(last, time) >= 1h;
  bool is_catch = false;
  bool is_explained = false;
  for (std::size_t index = 0; index < plants_.size(); ++index) {
    const auto& plant = plants_[index];
    if (time < plant.begins || time > plant.complete + 1h) continue;
    const auto is_involved = [&](const std::string& agent) {
      return std::ranges::count(plant.involved, agent) > 0;
    };
    if (!is_involved(alert.agent) && std::ranges::none_of(alert.agents, is_involved)) continue;
    is_explained = true;
    if (plant.agent != alert.agent || plant.role != alert.role || time > plant.complete + 1min) continue;
    if (plant.kind == fb::EnumNameAlertKind(alert.kind)) caught_[index] = is_catch = true;
    if (plant.kind == "surge" && alert.kind == fb::AlertKind::rise) rose_[index] = is_catch = true;
  }
  if (!is_new || is_catch) return;
  const auto severity = detect::severity_of(alert.kind, alert.stem);
  ++(is_explained ? side_effects_ : unplanted_[{severity, alert.kind}]);
  if (is_explained || severity < fb::Severity::high) return;
  false_highs_ += fmt::format("  false: {} at {}", alert.agent, format_time(time));
  for (const auto& measure : alert.measures) {
    false_highs_ += fmt::format(", {} {} against {}", measure.seen(), fb::EnumNameMetric(measure.metric()),
                                measure.usual());
  }
  false_highs_ += '\n';
}

std::map<std::string, Scoreboard::Catches> Scoreboard::catches() const {
  std::map<std::string, Catches> catches;
  for (std::size_t index = 0; index < plants_.size(); ++index) {
    auto& pattern = catches[plants_[index].pattern];
    ++pattern.planted;
    pattern.caught += caught_[index] ? 1 : 0;
    pattern.as_rise += rose_[index] && !caught_[index] ? 1 : 0;
    pattern.is_subtle = plants_[index].is_subtle;
  }
  return catches;
}

int Scoreboard::unplanted(fb::Severity least) const {
  int sum = 0;
  for (const auto& [alert, count] : unplanted_) sum += alert.first >= least ? count : 0;
  return sum;
}

std::string Scoreboard::table() const {
  std::string text;
  for (const auto& [pattern, count] : catches()) {
    text += fmt::format("  {:<26}{} of {} caught, {} more as a rise\n", pattern, count.caught, count.planted,
                        count.as_rise);
  }
  for (const auto& [alert, count] : unplanted_) {
    text += fmt::format("  unplanted {:<8}{:<14}{}\n", fb::EnumNameSeverity(alert.first),
                        fb::EnumNameAlertKind(alert.second), count);
  }
  for (std::size_t index = 0; index < plants_.size(); ++index) {
    const auto& plant = plants_[index];
    if (caught_[index] || rose_[index]) continue;
    text += fmt::format("  missed: {} by {} at {}\n", plant.pattern, plant.involved.front(),
                        format_time(plant.begins));
  }
  return fmt::format("{}{}  other alerts about agents with a plant: {}\n", text, false_highs_, side_effects_);
}

}  // namespace sealbus::test
