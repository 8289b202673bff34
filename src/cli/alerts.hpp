#pragma once

#include <nlohmann/json_fwd.hpp>

namespace sealbus::cli {

/// The `trust` of an `agent.show` answer, in words.
void print_trust(const nlohmann::json& trust);

}  // namespace sealbus::cli
