#include "policy/offer.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/paths.hpp"
#include "policy/wording.hpp"

namespace sealbus::policy {
namespace {

using nlohmann::json;
/// The rules for one value, from the tool's to the narrowest.
using Levels = std::vector<const Rule*>;

template <typename Select>
Levels inside(const Levels& levels, Select select) {
  Levels found;
  for (const Rule* level : levels) {
    if (const Rule* rule = select(*level)) found.push_back(rule);
  }
  return found;
}

json number_of(double number) {
  constexpr double exact = 1e15;
  return std::trunc(number) == number && std::abs(number) < exact ? json(static_cast<std::int64_t>(number))
                                                                  : json(number);
}

json value_of(const Literal& literal) {
  if (literal.kind == Kind::string) return literal.text;
  return literal.kind == Kind::boolean ? json(literal.number != 0) : number_of(literal.number);
}

json types_of(Kinds kinds) {
  auto types = json::array();
  if ((kinds & numbers) != 0) types.push_back((kinds & numbers) == numbers ? "number" : "integer");
  for (const auto& [kind, name] : {std::pair{Kind::string, "string"},
                                   {Kind::boolean, "boolean"},
                                   {Kind::array, "array"},
                                   {Kind::object, "object"}}) {
    if ((kinds & only(kind)) != 0) types.push_back(name);
  }
  return types.size() == 1 ? types.front() : types;
}

/// What all levels allow of a list such as `under`, where an entry can lie within another.
template <typename Entry, typename Covers>
std::vector<Entry> agreed(const Levels& levels, std::vector<Entry> Rule::*list, Covers covers) {
  std::vector<Entry> entries;
  for (const Rule* level : levels) {
    for (const auto& entry : level->*list) {
      const auto holds_it = [&](const Entry& wider) { return covers(wider, entry); };
      const auto allows = [&](const Rule* rule) {
        return (rule->*list).empty() || std::ranges::any_of(rule->*list, holds_it);
      };
      if (std::ranges::all_of(levels, allows) && std::ranges::none_of(entries, holds_it))
        entries.push_back(entry);
    }
  }
  return entries;
}

/// The rules that JSON Schema has no word for. That includes `matches`, whose dialect is not JavaScript's.
Names demands(const Levels& levels) {
  Names sentences;
  const auto roots = agreed(levels, &Rule::under, [](const std::string& root, const std::string& path) {
    return path_below(root, path).has_value();
  });
  if (!roots.empty())
    sentences.push_back(fmt::format("An absolute path under {}.", fmt::join(roots, " or ")));
  const auto hosts = names_of(agreed(levels, &Rule::domains, std::mem_fn(&Domain::covers)), &Domain::text);
  if (!hosts.empty())
    sentences.push_back(fmt::format("An http or https URL on {}.", fmt::join(hosts, " or ")));
  for (const Rule* rule : levels) {
    if (rule->matches)
      sentences.push_back(fmt::format("The whole of it must match `{}`.", rule->matches->pattern()));
    if (rule->always_asks) sentences.emplace_back("Giving it needs a person's approval.");
    for (const auto& literal : rule->approval) {
      sentences.push_back(fmt::format("{} needs a person's approval.", value_of(literal).dump()));
    }
    if (rule->approval_above)
      sentences.push_back(fmt::format("Above {} it needs a person's approval.", *rule->approval_above));
  }
  return sentences;
}

std::string paragraph(Names sentences) {
  std::erase(sentences, "");
  return fmt::to_string(fmt::join(sentences, " "));
}

void add_bounds(json& schema, const Levels& levels, Kinds kinds) {
  const auto tighten = [&](const char* key, double bound, bool is_upper) {
    if (!schema.contains(key) || (bound < schema[key].get<double>()) == is_upper)
      schema[key] = number_of(bound);
  };
  for (const Rule* rule : levels) {
    if (rule->min) tighten("minimum", *rule->min, false);
    if (rule->max) tighten("maximum", *rule->max, true);
    if (rule->max_length && (kinds & only(Kind::string)) != 0) tighten("maxLength", *rule->max_length, true);
    if (rule->max_length && (kinds & only(Kind::array)) != 0) tighten("maxItems", *rule->max_length, true);
  }
}

void add_choices(json& schema, const Levels& levels) {
  const auto listed = std::ranges::find_if(levels, [](const Rule* rule) { return !rule->one_of.empty(); });
  if (listed == levels.end()) return;
  auto& choices = schema["enum"] = json::array();
  for (const auto& literal : (*listed)->one_of) {
    const auto lists_it = [&](const Rule* rule) {
      return rule->one_of.empty() || std::ranges::any_of(rule->one_of, [&](const Literal& other) {
               return other.equals(literal.value());
             });
    };
    if (std::ranges::all_of(levels, lists_it)) choices.push_back(value_of(literal));
  }
}

/// Spelt without a member called "$ref", which many libraries would follow as a link to another schema.
json reference_schema() {
  return {{"type", "object"},
          {"description", R"(The text of a withheld message, passed as {"$ref": "ID"}.)"},
          {"propertyNames", {{"const", "$ref"}}},
          {"additionalProperties", {{"type", "string"}}},
          {"minProperties", 1}};
}

/// `passing` is the withheld tags that a reference here could carry past the tool.
json schema_of(const Levels& levels, const Tags& withheld, Tags passing) {
  const Rule& widest = *levels.front();
  if (widest.accepts) passing.add_all(*widest.accepts);
  Kinds kinds = any_kind;
  for (const Rule* rule : levels) kinds &= rule->kinds;

  auto schema = json::object();
  if (kinds != any_kind && kinds != 0) schema["type"] = types_of(kinds);
  add_bounds(schema, levels, kinds);
  add_choices(schema, levels);
  if (const auto items = inside(levels, [](const Rule& rule) { return rule.items.get(); }); !items.empty()) {
    schema["items"] = schema_of(items, withheld, passing);
  } else if (kinds == only(Kind::array)) {
    schema["items"] = json::object();
  }
  if (widest.closed) schema.update({{"properties", json::object()}, {"additionalProperties", false}});
  for (const auto& field : widest.fields) {
    const auto rules = inside(levels, [&](const Rule& rule) { return rule.field(field.name); });
    schema["properties"][field.name] = schema_of(rules, withheld, passing);
    if (std::ranges::any_of(rules, &Rule::required)) schema["required"].push_back(field.name);
  }

  if ((kinds & only(Kind::string)) != 0 && passing.intersects(withheld)) {
    schema = {{"anyOf", json::array({std::move(schema), reference_schema()})}};
  }
  const auto description = paragraph({widest.description, paragraph(demands(levels))});
  if (!description.empty()) schema["description"] = description;
  return schema;
}

std::string describe(const Condition& condition) {
  Names limits;
  for (const auto& field : condition.args.fields) {
    auto schema = schema_of({&field}, {}, {});
    const bool is_all_said = schema.size() == 2 && schema.contains("description");
    limits.push_back(fmt::format("{}: {}", field.name,
                                 is_all_said ? schema["description"].get<std::string>() : schema.dump()));
  }
  return fmt::format("Once you have read anything tagged {}, keep to this. {}",
                     fmt::join(condition.tags, " or "), paragraph(std::move(limits)));
}

}  // namespace

json offer(const Tool& tool, const Role& role, const Scope& scope) {
  Levels levels;
  bool always_asks = false;
  for (const Grant* grant : {&tool.rules, find_in(role.tools, tool.name),
                             scope.tools ? find_in(*scope.tools, tool.name) : nullptr}) {
    if (grant == nullptr) continue;
    levels.push_back(&grant->args);
    always_asks = always_asks || grant->always_asks;
  }

  Names sentences = {tool.description, always_asks ? "Each call needs a person's approval." : ""};
  Tags passing = tool.accepts + tool.approval_tags;
  for (const auto& condition : tool.accepts_when) {
    sentences.push_back(describe(condition));
    passing.add_all(condition.tags);
  }
  return {{"name", tool.name},
          {"description", paragraph(std::move(sentences))},
          {"input_schema", schema_of(levels, role.withhold, passing)}};
}

}  // namespace sealbus::policy
