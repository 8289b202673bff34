#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/codes.hpp"
#include "policy/policy.hpp"

namespace sealbus::policy {

struct Finding {
  bool is_error = true;
  std::uint32_t line = 0;
  std::string message;
  std::string suggestion;
};

struct Checked {
  /// Null if any finding is an error: a policy is never half applied.
  std::shared_ptr<const Policy> policy;
  /// Every mistake and warning, by line.
  std::vector<Finding> findings;
};

Checked check_policy(std::string_view toml);

/// The policy, or `invalid_policy` with a line "FILE:LINE: ..." for each mistake.
Result<std::shared_ptr<const Policy>> load_policy(std::string_view toml, std::string_view file_name);

/// A session's scope, or `invalid_scope`. It does not depend on the policy, which may change under a session.
Result<std::shared_ptr<const Scope>> load_scope(std::string_view toml);

/// `invalid_scope` if the scope names a tool or an argument that the policy does not have.
std::optional<Denial> check_scope(const Policy& policy, const Scope& scope);

}  // namespace sealbus::policy
