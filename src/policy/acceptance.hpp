#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policy/gate.hpp"
#include "policy/rules/inspect.hpp"

namespace sealbus::policy {

/// What a tool makes of a command's tags, own and carried.
struct Acceptance {
  std::optional<Denial> denial;
  /// Tags that go to a person.
  Tags asking;
  /// The `accepts_when` entries that the command relies on, with what their rules found.
  std::vector<std::pair<const Condition*, Inspection>> conditions;
};

/// `narrower` has the role's grant and the scopes' entries for this tool.
Acceptance accept_tags(const Tool& tool, std::span<const Grant* const> narrower, const Call& call,
                       const arguments::Document& document, Inspector& inspector);

}  // namespace sealbus::policy
