#pragma once

#include "state/state.hpp"

namespace sealbus::state {

/// The same for two commands exactly if one is an identical retry of the other.
std::string fingerprint_of(const Envelope& command);

/// The session's count of calls to a tool, and the executor that they stick to. Null before the first call.
const fb::ToolUseT* find_use(const fb::SessionT& session, std::string_view tool);

}  // namespace sealbus::state
