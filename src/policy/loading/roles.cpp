#include <fmt/format.h>

#include "base/names.hpp"
#include "policy/loading/sections.hpp"

namespace sealbus::policy {
namespace {

using arguments::excerpt;

std::vector<Type> read_types(const Setting& setting) {
  std::vector<Type> types;
  for (const auto& item : setting.items()) {
    if (const auto index = item.choice({"agent_result", "user_request"})) {
      types.push_back(*index == 0 ? Type::agent_result : Type::user_request);
    }
  }
  return types;
}

Names read_patterns(const Setting& setting, bool only_agents_topics) {
  Names patterns;
  for (const auto& item : setting.items()) {
    const auto pattern = item.text();
    if (!pattern) continue;
    if (!is_pattern(*pattern)) {
      item.error(fmt::format("is {}, which is not a topic pattern", excerpt(*pattern)),
                 std::string(topic_rule));
    } else if (only_agents_topics && pattern->starts_with(reserved_topic_prefix)) {
      item.error("is one of the broker's own topics",
                 fmt::format("Choose a topic that does not begin with '{}'.", reserved_topic_prefix));
    } else {
      patterns.push_back(*pattern);
    }
  }
  return patterns;
}

const Tool* find_tool(const Setting& setting, std::string_view name, const TextMap<Tool>& tools) {
  const Tool* tool = find_in(tools, name);
  if (tool == nullptr) {
    setting.error(fmt::format("names {}, but the policy has no such tool", excerpt(name)),
                  tools.empty() ? "Define it in a [tools.NAME] table." : suggest(name, keys_of(tools)));
  }
  return tool;
}

Names read_tool_names(const Setting& setting, const TextMap<Tool>& tools) {
  Names names;
  for (const auto& item : setting.items()) {
    const auto name = item.text();
    if (name && find_tool(item, *name, tools) != nullptr) names.push_back(*name);
  }
  return names;
}

Declassifier read_declassifier(const Setting& table, const Role& role) {
  table.allow_only({"tags", "fields"});
  Declassifier declassifier{table["tags"].tags(), read_fields(table["fields"], Level::declassifier)};
  if (declassifier.tags.empty() || declassifier.fields.fields.empty()) {
    table.error("needs both tags and fields",
                "List the tags that it sheds, and the closed fields of its payload.");
  }
  if (std::ranges::none_of(role.publish, is_topic)) {
    table.error("has no literal topic to publish on", "Add a topic without wildcards to the role's publish.");
  }
  return declassifier;
}

Screening read_screening(const Setting& table, const Role& role) {
  table.allow_only({"topics", "tags"});
  Screening screening{read_patterns(table["topics"], true), table["tags"].tags()};
  if (screening.topics.empty() || screening.tags.empty()) {
    table.error("needs both topics and tags",
                "List the patterns that it screens, and the tags that it may add.");
  }
  if (!role.withhold.empty()) {
    table.error("is on a role with `withhold`",
                "A screener must read what it judges. Give it a role of its own.");
  }
  return screening;
}

}  // namespace

Role read_role(const Setting& table, const TextMap<Tool>& tools) {
  table.allow_only({"hears_alerts", "quarantine_on_incident", "quarantine_below_trust", "memory", "types",
                    "publish", "subscribe", "tools", "executes", "approves", "taints", "withhold",
                    "declassify", "screen", "opens_sessions", "requires_session", "observe", "limits"});
  Role role{.name = table.name()};
  role.memory = static_cast<Memory>(table["memory"].choice({"agent", "session", "message"}).value_or(0));
  if (const auto types = table["types"]) role.types = read_types(types);
  role.publish = read_patterns(table["publish"], true);
  role.subscribe = read_patterns(table["subscribe"], false);
  role.executes = read_tool_names(table["executes"], tools);
  role.approves = read_tool_names(table["approves"], tools);
  role.taints = table["taints"].tags();
  role.withhold = table["withhold"].tags();
  role.hears_alerts = table["hears_alerts"].flag() == true;
  role.quarantine_on_incident = table["quarantine_on_incident"].flag() == true;
  role.quarantine_below_trust = read_points(table["quarantine_below_trust"]).value_or(0);
  role.opens_sessions = table["opens_sessions"].flag() == true;
  role.requires_session = table["requires_session"].flag().value_or(role.memory == Memory::session);
  role.observe = table["observe"].flag() == true;
  if (role.observe) {
    table["observe"].warn("lets through commands that break argument and taint rules",
                          "Remove it once `sealbus policy suggest` has nothing to add.");
  }
  if (const auto declassify = table["declassify"]) role.declassify = read_declassifier(declassify, role);
  if (const auto screen = table["screen"]) role.screen = read_screening(screen, role);
  for (const auto& entry : table["tools"].members()) {
    entry.allow_only({"args", "approval"});
    auto grant = read_grant(entry, Level::grant);
    const Tool* tool = find_tool(entry, entry.name(), tools);
    if (tool == nullptr) continue;
    check_narrows(grant.args, tool->rules.args, table.report());
    role.tools.emplace(entry.name(), std::move(grant));
  }
  return role;
}

}  // namespace sealbus::policy
