#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/codes.hpp"
#include "policy/policy.hpp"
#include "sealbus/command.hpp"

namespace sealbus::policy {

/// A message attached to a command, whether or not an argument passes it as a $ref.
struct Attachment {
  Id id = Id::none;
  std::string_view text;
  /// Its tags that the caller has not been exposed to through it. The others are in the caller's own taint.
  Tags carried;
};

struct Call {
  const Role& role;
  std::string_view tool;
  std::string_view arguments;
  /// The caller's own.
  const Tags& taint;
  /// From all references: attachments, and parents, whose text never reaches the executor.
  const Tags& carried;
  std::span<const Attachment> attachments;
  /// The session's scope and its ancestors'.
  std::span<const Scope* const> scopes;
};

enum class Outcome : std::uint8_t {
  allowed,
  observed,  ///< It would be denied, but the role is set to observe.
  held,
  denied,
};

struct Decision {
  Outcome outcome = Outcome::allowed;
  /// For `allowed` only the rule and a reason are set. It never quotes a value or a session's scope.
  /// For `held` it holds only text from the policy, which includes any denial that `observe` let through.
  Denial why;
  /// Each path with its tightest root. A scope's root could itself be a link, so where a scope tightened it,
  /// further entries for the same argument give the roots that it must stay beneath. A store's key always has
  /// the tool's own root among them.
  std::vector<PathGrant> paths;
  /// The value of the tool's `store_key`, normalised if it is a path. Empty touches the whole store.
  std::string store_key;
  /// The value of the tool's `source_arg`.
  std::string source;
};

/// `tool_not_granted` unless the role may call the tool at all.
std::optional<Denial> check_grant(const Policy& policy, const Role& role, std::string_view tool);

/// Judges a command by the tool's rules, the role's grant and the sessions' scopes. All must agree.
Decision decide(const Policy& policy, const Call& call);

/// Whether the command would still pass with `url` in place of its URL argument.
std::optional<Denial> check_redirect(const Policy& policy, const Call& call, std::string_view url);

}  // namespace sealbus::policy
