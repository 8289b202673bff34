#include <fmt/format.h>

#include "policy/loading/meanings.hpp"
#include "policy/loading/sections.hpp"

namespace sealbus::policy {
namespace {

using namespace std::chrono_literals;

std::optional<double> read_factor(const Setting& setting) {
  const auto factor = setting.number();
  if (!factor || *factor >= 1) return factor;
  setting.error("is below 1", "Write how many times the usual amount is too much, such as 3 or 2.5.");
  return std::nullopt;
}

/// Statistics are kept by the minute, and only for so long.
std::optional<Duration> read_window(const Setting& setting, Duration longest) {
  const auto window = setting.duration();
  if (!window || (*window <= longest && *window % 1min == 0min)) return window;
  setting.error("is not a usable window",
                fmt::format("Write whole minutes, from 1m to {}.", format_duration(longest)));
  return std::nullopt;
}

Activity read_least_baseline(const Setting& table) {
  table.allow_only({"calls", "resources", "tools", "messages"});
  return {.calls = table["calls"].count(1).value_or(20),
          .resources = table["resources"].count(1).value_or(12),
          .tools = table["tools"].count(1).value_or(2),
          .messages = table["messages"].count(1).value_or(20)};
}

TrustRules read_trust(const Setting& table) {
  table.allow_only({"crossing", "incident", "breach", "recovery_per_hour", "taint_floor"});
  return {.crossing = read_points(table["crossing"]).value_or(2),
          .incident = read_points(table["incident"]).value_or(25),
          .breach = read_points(table["breach"]).value_or(50),
          .recovery_per_hour = table["recovery_per_hour"].count().value_or(5),
          .taint_floor = read_points(table["taint_floor"]).value_or(70)};
}

std::optional<std::uint32_t> read_signals(const Setting& setting) {
  constexpr std::uint32_t kinds_of_signal = 4;
  const auto signals = setting.count(1);
  if (!signals || *signals <= kinds_of_signal) return signals;
  setting.error("is more than there are kinds of signal",
                fmt::format("Write a number from 1 to {}.", kinds_of_signal));
  return std::nullopt;
}

Tags read_secret_tags(const Setting& setting, const Policy& policy) {
  if (!setting) {
    const Meanings meanings(policy);
    return meanings.secret(meanings.inside + meanings.sensitive).without({external_tag});
  }
  const auto known = keys_of(setting.report().tags);
  auto tags = setting.tags();
  for (const auto& tag : tags.without(Tags(known) + Tags{external_tag})) {
    setting.error(fmt::format("names {}, which no role or tool uses", tag), suggest(tag, known));
  }
  return tags;
}

}  // namespace

std::optional<std::uint32_t> read_points(const Setting& setting) {
  const auto points = setting.count();
  if (!points || *points <= full_trust) return points;
  setting.error("is more than full trust", fmt::format("Write a whole number from 0 to {}.", full_trust));
  return std::nullopt;
}

Detection read_detection(const Setting& table, const Policy& policy) {
  table.allow_only({"enabled", "repeat_window", "secret_tags", "learning", "surge_factor", "least_baseline",
                    "signals", "signal_window", "signal_factor", "spread_agents", "spread_window",
                    "session_factor", "session_commands", "trust"});
  return {.enabled = table["enabled"].flag().value_or(true),
          .repeat_window = table["repeat_window"].duration().value_or(1h),
          .secret_tags = read_secret_tags(table["secret_tags"], policy),
          .learning = table["learning"].duration().value_or(72h),
          .surge_factor = read_factor(table["surge_factor"]).value_or(3),
          .least_baseline = read_least_baseline(table["least_baseline"]),
          .signals = read_signals(table["signals"]).value_or(3),
          .signal_window = read_window(table["signal_window"], 1h).value_or(10min),
          .signal_factor = read_factor(table["signal_factor"]).value_or(3),
          .spread_agents = table["spread_agents"].count(1).value_or(10),
          .spread_window = read_window(table["spread_window"], 24h).value_or(10min),
          .session_factor = read_factor(table["session_factor"]).value_or(5),
          .session_commands = table["session_commands"].count(1).value_or(20),
          .trust = read_trust(table["trust"])};
}

}  // namespace sealbus::policy
