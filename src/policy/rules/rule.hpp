#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arguments/json.hpp"
#include "base/tags.hpp"
#include "policy/rules/url.hpp"

namespace re2 {
class RE2;
}

namespace sealbus::policy {

using arguments::Kind;
using arguments::Value;

/// A set of kinds of JSON value.
using Kinds = unsigned;
constexpr Kinds only(Kind kind) { return 1U << static_cast<unsigned>(kind); }
inline constexpr Kinds any_kind = ~0U;
inline constexpr Kinds numbers = only(Kind::integer) | only(Kind::fraction);

/// A string, number or boolean written in a policy.
struct Literal {
  Kind kind = Kind::string;
  std::string text;
  double number = 0;

  /// The kinds of value that can equal it. To a typed parser 1 is a fine 1.0, but 1.0 is no 1.
  [[nodiscard]] Kinds kinds() const { return kind == Kind::fraction ? numbers : only(kind); }
  [[nodiscard]] bool equals(const Value& value) const {
    return (kinds() & only(value.kind)) != 0 &&
           (kind == Kind::string ? text == value.text : number == value.number);
  }
  [[nodiscard]] Value value() const { return {.kind = kind, .text = text, .number = number}; }
};

/// What one value must be like. A tool's `args` is the rule for an object, whose fields are the arguments.
struct Rule {
  /// Of the argument or field.
  std::string name;
  /// Its place in the policy, such as "tools.browse.args.url".
  std::string key;
  std::uint32_t line = 0;
  bool required = false;
  /// For models. Only a tool's own rules have one.
  std::string description;

  /// What `type` says and the other keys imply.
  Kinds kinds = any_kind;
  std::vector<Literal> one_of;
  std::optional<double> min;
  std::optional<double> max;
  std::optional<std::uint32_t> max_length;
  std::shared_ptr<const re2::RE2> matches;
  /// Normalised.
  std::vector<std::string> under;
  std::vector<Domain> domains;
  std::shared_ptr<const Rule> items;
  std::vector<Rule> fields;
  /// Whether a member that `fields` does not name is denied. Narrower levels leave that to the tool.
  bool closed = false;

  /// Tags that a reference here, or anywhere inside, may carry.
  std::optional<Tags> accepts;

  bool always_asks = false;
  std::vector<Literal> approval;
  std::optional<double> approval_above;

  [[nodiscard]] const Rule* field(std::string_view field_name) const {
    const auto found = std::ranges::find(fields, field_name, &Rule::name);
    return found == fields.end() ? nullptr : &*found;
  }
  /// Every key that looks at a value also limits its kind.
  [[nodiscard]] bool looks_at_value() const { return kinds != any_kind; }
};

}  // namespace sealbus::policy
