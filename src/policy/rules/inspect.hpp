#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "policy/rules/rule.hpp"

namespace sealbus::policy {

enum class Check : std::uint8_t {
  unknown,
  missing,
  type,
  one_of,
  min,
  max,
  max_length,
  matches,
  under,
  domains,
  approval,
  approval_above,
  withheld,  ///< A scope would look at text that the caller has not read.
  effort,    ///< The scopes have used up their steps.
};

/// A check that a value did not pass. It becomes words only if someone needs them.
struct Breach {
  Check check;
  const Rule* rule;
  /// Null if it is missing.
  const Value* value;
  /// Such as "files[2].name".
  std::string place;
  std::string_view fault;
};

/// A well-formed path under an `under` rule, and the widest of that rule's roots that holds it, or "/".
struct Confinement {
  const Value* value;
  std::string place;
  std::string_view root;
};

/// What one level's rules make of the arguments.
struct Inspection {
  /// The first.
  std::optional<Breach> breach;
  /// Values that need approval: the first for each rule.
  std::vector<Breach> questions;
  std::vector<Confinement> paths;
  /// The values under a `domains` rule.
  std::vector<const Value*> urls;
};

/// Applies level after level to one command's arguments.
class Inspector {
 public:
  Inspection inspect(const Rule& rule, const Value& value);
  /// For rules that an agent wrote: they get a bounded effort, and never see withheld text.
  Inspection inspect_untrusted(const Rule& rule, const Value& value);

 private:
  struct Place;

  void visit(const Rule& rule, const Value& value, const Place& place);
  void visit_members(const Rule& rule, const Value& value, const Place& place);
  void check_value(const Rule& rule, const Value& value, const Place& place);
  void check_path(const Rule& rule, const Value& value, const Place& place);
  void check_url(const Rule& rule, const Value& value, const Place& place);
  void check_approval(const Rule& rule, const Value& value, const Place& place);
  void fail(Check check, const Rule& rule, const Value* value, const Place& place,
            std::string_view fault = {});

  Inspection found_;
  bool untrusted_ = false;
  std::size_t steps_ = 0;
  /// Several levels usually judge the same URL.
  const Value* last_url_ = nullptr;
  Destination last_destination_;
};

/// The policy key of the check, such as "tools.browse.args.url.domains".
std::string key_of(const Breach& breach);
/// What would pass, such as "a path under /shared".
std::string requirement(const Breach& breach);
/// For the policy's own rules. It names the argument and never quotes a value.
Denial explain(const Breach& breach);
/// For a scope's rules, of which it quotes nothing.
Denial explain_scope(const Breach& breach, std::string_view tool);

}  // namespace sealbus::policy
