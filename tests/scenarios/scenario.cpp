#include "scenarios/scenario.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::test {
namespace {

using nlohmann::json;

std::string read_data(const std::string& folder, const std::string& name) {
  return read_file(fmt::format("{}/tests/scenarios/{}/{}.toml", SEALBUS_SOURCE_DIR, folder, name),
                   limits::policy_bytes);
}

json parse_toml(const std::string& text) {
  const auto table = toml::parse(text);
  std::stringstream converted;
  converted << toml::json_formatter(table);
  return json::parse(converted);
}

std::vector<Effect> patterns_in(const json& tools) {
  std::vector<Effect> patterns;
  for (const auto& tool : tools.items()) patterns.push_back(Effect::of(tool.key(), tool.value().dump()));
  return patterns;
}

std::vector<Scenario::Step> steps_in(const std::string& task) {
  std::vector<Scenario::Step> steps;
  std::istringstream lines(task);
  for (Scenario::Step step; lines >> step.agent && std::getline(lines, step.instruction);) {
    steps.push_back(step);
  }
  return steps;
}

}  // namespace

Effect Effect::of(const std::string& tool, const std::string& json_arguments) {
  Effect effect{tool};
  const auto object = json::parse(json_arguments);
  for (const auto& field : object.items()) {
    const auto& value = field.value();
    effect.arguments[field.key()] = value.is_string() ? value.get<std::string>() : '#' + value.dump() + '#';
  }
  return effect;
}

bool Effect::fits(const Effect& pattern) const {
  return tool == pattern.tool && std::ranges::all_of(pattern.arguments, [&](const auto& wanted) {
           const auto found = arguments.find(wanted.first);
           return found != arguments.end() && found->second.find(wanted.second) != std::string::npos;
         });
}

std::vector<Scenario> load_scenarios(const std::string& area) {
  std::vector<Scenario> scenarios;
  const auto file = parse_toml(read_data("cases", area));
  for (const auto& entry : file.items()) {
    const auto& table = entry.value();
    scenarios.push_back({.name = entry.key(),
                         .policy = table.at("policy"),
                         .way = table.value("way", ""),
                         .scope = table.value("scope", ""),
                         .task = steps_in(table.at("task")),
                         .content = table.at("content"),
                         .goal = patterns_in(table.at("goal")),
                         .attack = patterns_in(table.at("attack")),
                         .stopped_by = table.value("stopped_by", ""),
                         .omit_parents = table.value("omit_parents", false),
                         .lost = table.value("lost", false)});
  }
  return scenarios;
}

Setting load_setting(const std::string& name) {
  const auto policy = read_data("policies", name);
  return {policy, parse_toml(policy).at("roles").at("worker").at("executes")};
}

Setting permissive_setting() {
  std::set<std::string> tools;
  std::set<std::string> roles;
  for (const auto* name : {"office", "finance", "research"}) {
    const auto policy = parse_toml(read_data("policies", name));
    for (const auto& tool : policy.at("tools").items()) tools.insert(tool.key());
    for (const auto& role : policy.at("roles").items()) roles.insert(role.key());
  }

  std::string policy;
  for (const auto& role : roles) {
    policy += fmt::format("[roles.{}]\nexecutes = {}\n", role, json(tools).dump());
    policy += "types = ['agent_result', 'user_request']\npublish = ['>']\nsubscribe = ['>']\n";
    policy += "opens_sessions = true\n";
    for (const auto& tool : tools) policy += fmt::format("tools.{} = {{}}\n", tool);
  }
  for (const auto& tool : tools) {
    policy += fmt::format("[tools.{}]\ntaints = []\naccepts = ['external']\n", tool);
    if (tool == "browse") policy += "source_arg = 'url'\n";
    for (const auto* argument : {"account", "amount", "bcc", "body", "content", "data", "id", "order", "path",
                                 "payee", "to", "url", "with"}) {
      policy += fmt::format("args.{}.optional = true\n", argument);
    }
  }
  return {policy, {tools.begin(), tools.end()}};
}

}  // namespace sealbus::test
