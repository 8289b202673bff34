#include "simulation/model/rules.hpp"

#include <algorithm>
#include <sstream>

namespace sealbus::simulation::model {
namespace {

bool passes(Setting rule, const nlohmann::json& value) {
  const auto text = value.is_string() ? value.get<std::string>() : "";
  const auto begins_with_any = [&](Setting list, const std::string& before) {
    return !list || std::ranges::any_of(names_in(list), [&](const std::string& name) {
      return text.starts_with(before + name + '/') && text.find("/../") == std::string::npos;
    });
  };
  return begins_with_any(rule["under"], "") && begins_with_any(rule["domains"], "https://") &&
         (!rule["one_of"] || lists(rule["one_of"], text)) &&
         (!rule["max"] || (value.is_number() && value <= rule["max"].value_or(0)));
}

bool all_pass(Setting rules, const nlohmann::json& arguments) {
  return !rules || std::all_of(rules.as_table()->begin(), rules.as_table()->end(), [&](const auto& rule) {
    const std::string name(rule.first.str());
    return arguments.contains(name) && passes(rules[name], arguments[name]);
  });
}

}  // namespace

Tags names_in(Setting list) {
  Tags names;
  for (std::size_t index = 0; list[index]; ++index) names.insert(list[index].value_or(std::string()));
  return names;
}

bool lists(Setting list, std::string_view name) { return names_in(list).contains(std::string(name)); }

bool matches(const std::string& pattern, const std::string& topic) {
  std::istringstream wanted(pattern);
  std::istringstream words(topic);
  std::string word;
  for (std::string want; std::getline(wanted, want, '.');) {
    if (!std::getline(words, word, '.')) return false;
    if (want == ">") return true;
    if (want != "*" && want != word) return false;
  }
  return !std::getline(words, word, '.');
}

bool any_matches(Setting patterns, const std::string& topic) {
  return std::ranges::any_of(names_in(patterns),
                             [&](const auto& pattern) { return matches(pattern, topic); });
}

bool Rules::load(std::string_view text) {
  try {
    auto table = toml::parse(text);
    if (table["roles"]["mistaken"]) return false;
    table_ = std::move(table);
    return true;
  } catch (const toml::parse_error&) {
    return false;
  }
}

Gate Rules::judge(std::string_view caller_role, const Command& command) const {
  const auto rules = tool(command.tool);
  const auto grant = role(caller_role)["tools"][command.tool];
  const auto& arguments = command.arguments;
  if (!grant || !arguments.is_object() || !all_pass(rules["args"], arguments) ||
      !all_pass(grant["args"], arguments))
    return Gate::shut;

  bool asks = false;
  auto tags = command.tags;
  for (const auto& argument : arguments.items()) {
    const auto rule = rules["args"][argument.key()];
    if (!rule) return Gate::shut;
    asks = asks || (rule["approval_above"] && argument.value() > rule["approval_above"].value_or(0));
  }
  for (const auto& [argument, carried] : command.carried) {
    for (const auto& tag : carried) {
      if (!lists(rules["args"][argument]["accepts"], tag)) tags.insert(tag);
    }
  }
  const auto narrow = rules["accepts_when"][0];
  for (const auto& tag : tags) {
    if (lists(rules["accepts"], tag) || (lists(narrow["tags"], tag) && all_pass(narrow["args"], arguments)))
      continue;
    if (!lists(rules["approval_tags"], tag)) return Gate::shut;
    asks = true;
  }
  return asks ? Gate::asks : Gate::open;
}

}  // namespace sealbus::simulation::model
