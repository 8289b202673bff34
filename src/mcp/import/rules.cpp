#include "mcp/import/rules.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <strings.h>

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::mcp {
namespace {

constexpr std::size_t longest_prose = 1500;
constexpr std::size_t deepest = 6;
constexpr std::size_t most_rules = 256;
constexpr std::size_t most_choices = 64;
constexpr double largest_bound = 1e15;

bool is_plain(std::string_view text) {
  return !text.empty() && text.size() <= limits::name_bytes && printable(text) == text;
}

bool lists(const json& array, std::string_view text) {
  return array.is_array() && std::find(array.begin(), array.end(), json(text)) != array.end();
}

/// The one type that it allows besides null, if the policy has a name for it.
std::string type_of(const json& schema) {
  const auto& stated = member(schema, "type");
  std::vector<std::string> found;
  for (const char* type : {"string", "integer", "number", "boolean", "array", "object"}) {
    if (stated == type || lists(stated, type)) found.emplace_back(type);
  }
  return found.size() == 1 ? found.front() : "";
}

bool suggests_path(std::string_view name, bool has_folders) {
  static const RE2 path(
      "(?i:.*(path|dir|directory|directories|folder|file_?name)s?|cwd|(.*[_-])?files?)|.*Files?");
  static const RE2 end_of_move("source|destination|src|dst|dest");
  return RE2::FullMatch(std::string(name), path) ||
         (has_folders && RE2::FullMatch(std::string(name), end_of_move));
}

bool suggests_url(std::string_view name, const json& schema) {
  static const RE2 url("(?i).*ur[il]s?|endpoint|href");
  const auto format = text_in(schema, "format");
  return format == "uri" || format == "url" || RE2::FullMatch(std::string(name), url);
}

}  // namespace

std::string toml_prose(std::string_view text) {
  std::string line(text.substr(0, longest_prose));
  std::ranges::replace_if(
      line, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return dump(printable(line) + (text.size() > longest_prose ? "..." : ""));
}

std::string toml_key(std::string_view name) {
  return is_name(name) && name.find('.') == std::string_view::npos ? std::string(name) : dump(name);
}

std::string toml_list(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted(texts.size());
  std::ranges::transform(texts, quoted.begin(), [](const std::string& text) { return dump(text); });
  return fmt::format("[{}]", fmt::join(quoted, ", "));
}

RuleDraft::RuleDraft(const json& schema, const std::vector<std::string>& folders)
    : root_(schema), folders_(folders) {
  add_members("args", simplified(schema), 0);
}

void RuleDraft::add(const std::string& key, std::string_view setting, std::string_view value) {
  text += fmt::format("{}.{} = {}\n", key, setting, value);
}

/// Sees through a link into `$defs`, and through "this or null".
const json& RuleDraft::simplified(const json& schema) const {
  const json* inner = &schema;
  const auto& options = member(schema, "anyOf");
  if (options.is_array() && options.size() == 2) {
    if (text_in(options[0], "type") == "null") inner = &options[1];
    if (text_in(options[1], "type") == "null") inner = &options[0];
  }
  const auto link = text_in(*inner, "$ref");
  for (const std::string_view folder : {"$defs", "definitions"}) {
    const auto start = fmt::format("#/{}/", folder);
    if (link.starts_with(start)) return member(member(root_, folder), link.substr(start.size()));
  }
  return *inner;
}

void RuleDraft::add_members(const std::string& key, const json& schema, std::size_t depth) {
  const auto& properties = member(schema, "properties");
  if (!properties.is_object()) return;
  std::vector<std::string> named;
  for (const auto& property : properties.items()) {
    const std::string& name = property.key();
    const auto is_alike = [&](const std::string& other) {
      return ::strcasecmp(other.c_str(), name.c_str()) == 0;
    };
    if (!is_plain(name) || name == "$ref" || std::ranges::any_of(named, is_alike) || ++rules_ > most_rules)
      continue;
    named.push_back(name);
    add_rule(fmt::format("{}.{}", key, toml_key(name)), name, property.value(),
             lists(member(schema, "required"), name), depth + 1);
  }
  if (named.size() == properties.size()) return;
  text +=
      fmt::format("# {} more are left out, and so denied: a policy cannot have their names, or so many.\n",
                  properties.size() - named.size());
  if (named.empty() && depth > 0) text += fmt::format("{} = {{}}\n", key);
}

void RuleDraft::add_rule(const std::string& key, std::string_view name, const json& given, bool is_required,
                         std::size_t depth) {
  const auto& schema = simplified(given);
  const auto before = text.size();
  const auto description = text_in(given.contains("description") ? given : schema, "description");
  if (!description.empty()) add(key, "description", toml_prose(description));
  const bool is_place = suggests_url(name, schema) || suggests_path(name, !folders_.empty());
  const auto& items = member(schema, "items");
  auto type = type_of(schema);
  // Without a type, a path or a URL could have no rule.
  if (type.empty() && is_place) type = items.is_object() ? "array" : "string";
  if (!type.empty()) add(key, "type", dump(type));
  // Left out, a path or a URL would be the server's own choice.
  if (type == "string" && add_string(key, name, schema)) is_required = true;
  if (type == "integer" || type == "number") add_range(key, schema);
  const auto& longest = member(schema, type == "array" ? "maxItems" : "maxLength");
  const bool has_length = type == "array" || (type == "string" && !schema.contains("enum"));
  if (has_length && longest.is_number_unsigned() && longest <= limits::payload_bytes)
    add(key, "max_length", dump(longest));
  if (!is_required) add(key, "optional", "true");

  if (depth < deepest && type == "array" && (items.is_object() || is_place)) {
    add_rule(key + ".items", name, items, true, depth + 1);
  }
  if (depth < deepest && type == "object") add_members(key + ".fields", schema, depth);
  if (text.size() == before) text += fmt::format("{} = {{}}  # Any value.\n", key);
}

bool RuleDraft::add_string(const std::string& key, std::string_view name, const json& schema) {
  const auto& choices = member(schema, "enum");
  const auto is_choice = [](const json& choice) {
    return choice.is_string() && is_plain(choice.get<std::string>());
  };
  if (choices.is_array() && !choices.empty() && choices.size() <= most_choices &&
      std::all_of(choices.begin(), choices.end(), is_choice)) {
    add(key, "one_of", toml_list(choices));
    return false;
  }
  if (suggests_url(name, schema)) {
    add(key, "domains", R"(["example.invalid"]  # Name the hosts.)");
    return has_url = true;
  }
  if (!suggests_path(name, !folders_.empty())) return false;
  add(key, "under",
      folders_.empty() ? R"(["/nonexistent"]  # Name the folders, or drop this if it is no file here.)"
                       : toml_list(folders_));
  paths.push_back(key);
  return true;
}

void RuleDraft::add_range(const std::string& key, const json& schema) {
  const auto& least = member(schema, "minimum");
  const auto& most = member(schema, "maximum");
  const auto is_bound = [](const json& bound) {
    return bound.is_number() && std::abs(bound.get<double>()) < largest_bound;
  };
  if (is_bound(least) && is_bound(most) && least.get<double>() > most.get<double>()) return;
  if (is_bound(least)) add(key, "min", dump(least));
  if (is_bound(most)) add(key, "max", dump(most));
}

}  // namespace sealbus::mcp
