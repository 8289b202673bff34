#pragma once

#include "core/court.hpp"

// The first definition that an executor declares for a tool is pinned. Only the operator moves the pin.
namespace sealbus::core {

/// `tool_changed` while a different definition waits for the operator.
std::optional<Denial> check_pin(Court& court, std::string_view tool);
/// A pinned tool's commands go only to streams that last declared the accepted definition.
bool fits_pin(Court& court, std::string_view tool, std::uint64_t stream);
/// The remedy for a command that no executor took.
std::string how_to_serve(Court& court, std::string_view tool);

}  // namespace sealbus::core
