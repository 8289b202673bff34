#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "base/text.hpp"
#include "policy/rules/inspect.hpp"
#include "policy/wording.hpp"

namespace sealbus::policy {
namespace {

using arguments::excerpt;

constexpr std::array<std::string_view, 7> kind_names = {
    "null",     "a boolean", "an integer", "a number with a point or exponent",
    "a string", "an array",  "an object"};

std::string describe(Kinds kinds) {
  std::vector<std::string> names;
  if ((kinds & numbers) == numbers) {
    names.emplace_back("a number");
    kinds &= ~numbers;
  }
  for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
    if ((kinds & only(static_cast<Kind>(kind))) != 0) names.emplace_back(kind_names.at(kind));
  }
  return fmt::to_string(fmt::join(names, " or "));
}

std::string spell(const Value& value) {
  return value.kind == Kind::string ? excerpt(value.text) : std::string(value.text.substr(0, 32));
}

std::string_view key_suffix(Check check) {
  constexpr std::array<std::string_view, 14> suffixes = {
      "",       "",         ".type",     ".one_of",         ".min", ".max", ".max_length", ".matches",
      ".under", ".domains", ".approval", ".approval_above", "",     ""};
  return suffixes.at(static_cast<std::size_t>(check));
}

std::string reason_for(const Breach& breach) {
  const Value& value = *breach.value;
  if (breach.check == Check::type) {
    return fmt::format("Argument {} is {}.", breach.place,
                       kind_names.at(static_cast<std::size_t>(value.kind)));
  }
  if (breach.check == Check::max_length) return fmt::format("Argument {} is too long.", breach.place);
  return fmt::format("Argument {} {}.", breach.place,
                     breach.fault.empty() ? "has a value that is not allowed" : breach.fault);
}

Denial explain_unknown(const Breach& breach) {
  const auto names = names_of(breach.rule->fields, &Rule::name);
  const auto key = arguments::mention(breach.value->key);
  return code::unknown_argument(
      breach.place.empty() ? fmt::format("The tool has no argument {}.", key)
                           : fmt::format("Argument {} has no field {}.", breach.place, key),
      names.empty() ? "Leave it out." : suggest(breach.value->key, names), key_of(breach));
}

/// The same words whichever of the rule's checks failed, so that the holder learns one bit.
Denial explain_withheld(const Breach& breach) {
  return code::argument_not_allowed(
      fmt::format("The text that argument {} passes by reference is not allowed there.", breach.place),
      "Pass another message, or write the value out.", breach.rule->key);
}

}  // namespace

std::string key_of(const Breach& breach) { return breach.rule->key + std::string(key_suffix(breach.check)); }

std::string requirement(const Breach& breach) {
  const Rule& rule = *breach.rule;
  switch (breach.check) {
    case Check::type:
      return describe(rule.kinds);
    case Check::one_of:
      return "one of " + listing(names_of(rule.one_of, [](const Literal& it) { return spell(it.value()); }));
    case Check::min:
      return fmt::format("at least {}", rule.min.value_or(0));
    case Check::max:
      return fmt::format("at most {}", rule.max.value_or(0));
    case Check::max_length:
      return fmt::format("at most {} {}", rule.max_length.value_or(0),
                         breach.value->kind == Kind::array ? "items" : "characters");
    case Check::matches:
      return "text that wholly matches " + printable(rule.matches->pattern());
    case Check::under:
      return "an absolute path under " + listing(rule.under);
    case Check::domains:
      return "an http or https URL on " + listing(names_of(rule.domains, &Domain::text));
    default:
      return "a value";
  }
}

Denial explain(const Breach& breach) {
  if (breach.check == Check::unknown) return explain_unknown(breach);
  if (breach.check == Check::missing) {
    return code::missing_argument(fmt::format("Argument {} is missing.", breach.place), "Give it a value.",
                                  key_of(breach));
  }
  if (breach.value->withheld) return explain_withheld(breach);
  const Code& refusal = breach.check == Check::under     ? code::path_not_allowed
                        : breach.check == Check::domains ? code::url_not_allowed
                                                         : code::argument_not_allowed;
  return refusal(reason_for(breach), fmt::format("Pass {}.", requirement(breach)), key_of(breach));
}

// Names inside an argument may be an agent's own words, so a denial goes no deeper than the argument.
Denial explain_scope(const Breach& breach, std::string_view tool) {
  const auto argument = breach.place.substr(0, breach.place.find_first_of(".["));
  const auto key =
      argument == breach.place ? key_of(breach) : fmt::format("scope.tools.{}.args.{}", tool, argument);
  const auto remedy = "Stay within the session's scope, or ask whoever opened the session for a wider one.";
  switch (breach.check) {
    case Check::missing:
      return code::out_of_scope("The session's scope requires an argument that the command leaves out.",
                                remedy, fmt::format("scope.tools.{}.args", tool));
    case Check::withheld:
      return code::out_of_scope(
          fmt::format(
              "The session's scope has a rule for argument {}, and no scope may examine withheld text.",
              argument),
          "Write the value out, or use a session whose scope has no rule for that argument.", key);
    case Check::effort:
      return code::out_of_scope("The session's scope would take too long to check on arguments this large.",
                                "Send smaller arguments, or use a scope with simpler rules.", key);
    default:
      return code::out_of_scope(fmt::format("Argument {} is outside the session's scope.", argument), remedy,
                                key);
  }
}

}  // namespace sealbus::policy
