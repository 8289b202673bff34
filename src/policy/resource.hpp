#pragma once

#include <string>
#include <string_view>

#include "policy/policy.hpp"

namespace sealbus::policy {

/// What a command is about, whatever its verdict: the value of its tool's `store_key`, else of its
/// `source_arg`, else of its first argument with an `under` or `domains` rule, else of `path` or `url`.
///
/// A path is normalised, a URL loses its fragment, a reference reads "$ref:ID", and all end at
/// limits::path_bytes. Empty if the command names nothing. It is the caller's text: treat it as hostile.
std::string resource_of(const Policy& policy, std::string_view tool, std::string_view arguments);

}  // namespace sealbus::policy
