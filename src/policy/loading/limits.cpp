#include <fmt/format.h>

#include "policy/loading/sections.hpp"

namespace sealbus::policy {
namespace {

using limits::PerAgent;

struct LimitKey {
  const char* name;
  std::size_t PerAgent::*value;
  bool is_size = false;
  std::size_t least = 1;
  std::size_t most = SIZE_MAX;
};

constexpr LimitKey limit_keys[] = {
    {"payload", &PerAgent::payload, true, 1, limits::payload_bytes},
    {"parents", &PerAgent::parents, false, 1, limits::parents},
    {"tags", &PerAgent::tags, false, 0, limits::declared_tags},
    {"session_depth", &PerAgent::session_depth, false, 1, limits::session_depth},
    {"messages_per_second", &PerAgent::messages_per_second},
    {"bytes_per_second", &PerAgent::bytes_per_second, true},
    {"requests_per_second", &PerAgent::requests_per_second},
    {"connects_per_second", &PerAgent::connects_per_second},
    {"streams_per_minute", &PerAgent::streams_per_minute},
    {"denials_per_minute", &PerAgent::denials_per_minute},
    {"connections", &PerAgent::connections},
    {"backlog", &PerAgent::backlog, true, limits::least_backlog},
    {"unacknowledged", &PerAgent::unacknowledged},
    {"subscriptions", &PerAgent::subscriptions},
    {"groups", &PerAgent::groups, false, 0},
    {"sessions", &PerAgent::sessions},
    {"commands", &PerAgent::commands},
    {"holds", &PerAgent::holds},
};

PerAgent read_agent_keys(const Setting& table, PerAgent values, Names other_keys) {
  for (const auto& key : limit_keys) {
    other_keys.emplace_back(key.name);
    const auto setting = table[key.name];
    const auto value = key.is_size ? setting.size() : std::optional<std::uint64_t>(setting.count(key.least));
    if (!value) continue;
    const auto shown = [&](std::size_t number) {
      return key.is_size ? format_size(number) : fmt::to_string(number);
    };
    if (*value > key.most) {
      setting.error("is more than the bus can carry", fmt::format("Write at most {}.", shown(key.most)));
    } else if (*value < key.least) {
      setting.error("is too little for the largest message",
                    fmt::format("Write at least {}.", shown(key.least)));
    }
    values.*key.value = *value;
  }
  table.allow_only(other_keys);
  return values;
}

}  // namespace

limits::PerAgent read_role_limits(const Setting& table, const limits::PerAgent& common) {
  return read_agent_keys(table, common, {});
}

limits::PerBus read_limits(const Setting& table) {
  limits::PerBus bus;
  bus.each = read_agent_keys(table, {}, {"total_connections", "handshakes", "disk_reserve"});
  bus.total_connections = table["total_connections"].count(1).value_or(bus.total_connections);
  bus.handshakes = table["handshakes"].count(1).value_or(bus.handshakes);
  bus.disk_reserve = table["disk_reserve"].size().value_or(bus.disk_reserve);
  return bus;
}

}  // namespace sealbus::policy
