#pragma once

#include "core/context.hpp"

namespace sealbus::core {

/// The grants of which any one allows an operator's verb or report. None for what only the root key may do,
/// and so for any verb that is not in the table.
identity::Grants grants_for(std::string_view verb);

/// Whether the connection is the root operator's, or a named one's with any of these.
bool has_grant(Context& context, const Link& link, identity::Grants any_of);
/// Why the connection may not use this operator's verb, if so.
std::optional<Denial> check_grant(Context& context, const Link& link, std::string_view verb);
/// The root operator or a named one.
bool is_operator(state::State& state, std::string_view name);

}  // namespace sealbus::core
