#include "policy/policy.hpp"

namespace sealbus::policy {

const Role* Policy::role(std::string_view name) const { return find_in(roles, name); }
const Tool* Policy::tool(std::string_view name) const { return find_in(tools, name); }

std::optional<std::uint32_t> Scope::max_calls(std::string_view tool) const {
  const Grant* grant = tools ? find_in(*tools, tool) : nullptr;
  return grant != nullptr ? grant->max_calls : std::nullopt;
}

}  // namespace sealbus::policy
