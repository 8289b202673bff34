#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "base/limits.hpp"
#include "base/paths.hpp"
#include "policy/loading/sections.hpp"
#include "policy/rules/inspect.hpp"

namespace sealbus::policy {
namespace {

using arguments::excerpt;

Names keys_at(Level level) {
  Names keys = {"type", "one_of", "min", "max"};
  if (level == Level::declassifier) return keys;
  keys.insert(keys.end(), {"max_length", "matches", "under", "domains", "items", "fields", "optional"});
  if (level != Level::condition) keys.insert(keys.end(), {"accepts", "approval", "approval_above"});
  if (level == Level::tool) keys.emplace_back("description");
  return keys;
}

Kinds read_type(const Setting& setting) {
  constexpr std::array kinds = {only(Kind::string),  only(Kind::integer), numbers,
                                only(Kind::boolean), only(Kind::array),   only(Kind::object)};
  const auto index = setting.choice({"string", "integer", "number", "boolean", "array", "object"});
  return index ? kinds.at(*index) : any_kind;
}

std::vector<Literal> read_literals(const std::vector<Setting>& items) {
  std::vector<Literal> literals;
  for (const auto& item : items) {
    if (auto literal = item.literal()) literals.push_back(std::move(*literal));
  }
  return literals;
}

std::shared_ptr<const RE2> read_pattern(const Setting& setting) {
  const auto pattern = setting.text();
  if (!pattern) return nullptr;
  RE2::Options options(RE2::Quiet);
  options.set_never_capture(true);
  if (setting.report().untrusted) {
    options.set_max_mem(limits::scope_pattern_bytes);
    // Unicode classes take far more memory to parse than their text does, and max_mem does not count it.
    if (++setting.report().patterns > limits::scope_patterns || pattern->size() > limits::kib) {
      setting.error("is too much", fmt::format("A scope may have {} regular expressions of up to {} bytes.",
                                               limits::scope_patterns, limits::kib));
      return nullptr;
    }
  }
  auto compiled = std::make_shared<const RE2>(*pattern, options);
  if (compiled->ok()) return compiled;
  setting.error(
      "is not a regular expression: " + printable(compiled->error()),
      compiled->error_code() == RE2::ErrorPatternTooLarge
          ? "Write a smaller regular expression."
          : "Write a regular expression in RE2's syntax, which has no lookaround or backreferences.");
  return nullptr;
}

std::vector<std::string> read_roots(const Setting& setting) {
  std::vector<std::string> roots;
  for (const auto& item : setting.choices()) {
    const auto root = item.text();
    if (!root) continue;
    if (const auto fault = path_fault(*root); !fault.empty()) {
      item.error(fmt::format("is {}, which {}", excerpt(*root), fault),
                 "Write the folder's full path, beginning with '/' and without '..'.");
      continue;
    }
    if (root->find('*') != std::string::npos) {
      item.warn("has a '*', which is no wildcard here",
                "Name the folder: all that is beneath it is included.");
    }
    roots.push_back(normalise_path(*root));
  }
  return roots;
}

std::vector<Domain> read_domains(const Setting& setting) {
  std::vector<Domain> domains;
  for (const auto& item : setting.choices()) {
    const auto text = item.text();
    if (!text) continue;
    if (auto domain = Domain::parse(*text)) {
      domains.push_back(std::move(*domain));
    } else {
      item.error(
          fmt::format("is {}, which is not a host", excerpt(*text)),
          "Write a host without scheme or path, such as example.com, *.example.com or example.com:8443, "
          "and an international name in its xn-- form.");
    }
  }
  return domains;
}

Kinds kinds_of(const std::vector<Literal>& literals) {
  Kinds kinds = 0;
  for (const auto& literal : literals) kinds |= literal.kinds();
  return literals.empty() ? any_kind : kinds;
}

/// A key that suits only some kinds of value rules out the others, so that no check is ever skipped.
Kinds implied_kinds(const Rule& rule) {
  Kinds kinds = kinds_of(rule.one_of.empty() ? rule.approval : rule.one_of);
  if (rule.min || rule.max || rule.approval_above) kinds &= numbers;
  if (rule.max_length) kinds &= only(Kind::string) | only(Kind::array);
  if (rule.matches || !rule.under.empty() || !rule.domains.empty()) kinds &= only(Kind::string);
  if (rule.items) kinds &= only(Kind::array);
  return kinds;
}

void check_consistent(const Rule& rule, const Setting& table) {
  if (rule.kinds == 0 || (!rule.under.empty() && !rule.domains.empty())) {
    return table.error(
        "has keys that no one value can satisfy",
        "Keep to keys for one type: min and max for numbers; matches, and under or domains, for "
        "strings; items for arrays; fields for objects.");
  }
  if (rule.min && rule.max && *rule.min > *rule.max) {
    return table["min"].error("is above max", "Make min no greater than max.");
  }
  // An agent's lists and patterns get only the bounded effort of a decision.
  if (table.report().untrusted) return;
  for (const auto& [name, literals] : {std::pair{"one_of", &rule.one_of}, {"approval", &rule.approval}}) {
    for (const auto& literal : *literals) {
      const Value value = literal.value();
      if (const auto breach = Inspector().inspect(rule, value).breach) {
        table[name].error(fmt::format("lists {}, which {} refuses", excerpt(literal.text), key_of(*breach)),
                          "Remove the value, or make the two keys agree.");
      }
    }
  }
}

bool is_closed(const Rule& rule) {
  if (!rule.one_of.empty()) return (rule.kinds & only(Kind::fraction)) == 0;
  return rule.kinds == only(Kind::boolean) || (rule.kinds == only(Kind::integer) && rule.min && rule.max);
}

void read_members(const Setting& table, Level level, std::size_t depth, Rule& rule);

Rule read_rule(const Setting& table, Level level, std::size_t depth) {
  Rule rule{.name = table.name(), .key = table.key(), .line = table.line()};
  if (depth > limits::rule_depth) {
    table.error("is nested too deeply", fmt::format("Nest rules at most {} deep.", limits::rule_depth));
    return rule;
  }
  if (table.report().untrusted && ++table.report().rules > limits::scope_rules) {
    table.error("is too much", fmt::format("A scope may have {} rules.", limits::scope_rules));
    return rule;
  }
  table.allow_only(keys_at(level));
  rule.required = !table["optional"].flag().value_or(level == Level::grant);
  rule.description = table["description"].text().value_or("");
  rule.one_of = read_literals(table["one_of"].choices());
  rule.min = table["min"].number();
  rule.max = table["max"].number();
  rule.max_length = table["max_length"].count();
  rule.matches = read_pattern(table["matches"]);
  rule.under = read_roots(table["under"]);
  rule.domains = read_domains(table["domains"]);
  if (const auto items = table["items"])
    rule.items = std::make_shared<Rule>(read_rule(items, level, depth + 1));
  if (const auto fields = table["fields"]) read_members(fields, level, depth, rule);
  if (const auto accepts = table["accepts"]) rule.accepts = accepts.tags();
  if (const auto approval = table["approval"]; approval.is_flag()) {
    rule.always_asks = approval.flag() == true;
  } else {
    rule.approval = read_literals(approval.items());
  }
  rule.approval_above = table["approval_above"].number();
  rule.kinds &= read_type(table["type"]) & implied_kinds(rule);

  check_consistent(rule, table);
  if (level == Level::declassifier && !is_closed(rule)) {
    table.error(
        "is not closed, so it could carry any text",
        "Give it type = \"boolean\", one_of without fractions, or type = \"integer\" with min and max.");
  }
  return rule;
}

void read_members(const Setting& table, Level level, std::size_t depth, Rule& rule) {
  rule.kinds = only(Kind::object);
  rule.closed = level == Level::tool || level == Level::declassifier;
  for (const auto& member : table.members()) {
    const auto& name = member.name();
    if (name.empty() || name.size() > limits::name_bytes || name == "$ref" || printable(name) != name) {
      member.error("cannot name an argument",
                   "Name an argument with 1 to 64 visible bytes, other than $ref.");
      continue;
    }
    // Go's JSON decoder, for one, would give either value to both.
    const auto alike = [&](const Rule& field) { return strcasecmp(field.name.c_str(), name.c_str()) == 0; };
    if (std::ranges::any_of(rule.fields, alike)) {
      member.error("differs from another name only in case",
                   "Give the two names that differ in more than case.");
    }
    rule.fields.push_back(read_rule(member, level, depth + 1));
    if (table.report().untrusted && table.report().failed()) return;
  }
}

}  // namespace

Rule read_fields(const Setting& table, Level level) {
  Rule rule{.key = table.key(), .line = table.line()};
  read_members(table, level, 0, rule);
  return rule;
}

Grant read_grant(const Setting& table, Level level) {
  return {table.key(), table.line(), read_fields(table["args"], level), table["approval"].flag() == true};
}

}  // namespace sealbus::policy
