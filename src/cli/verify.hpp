#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/menu.hpp"

namespace sealbus::cli {

/// Writes the answer to `trace` to the file that --bundle names.
Exit export_bundle(const Invocation& given, admin::Operator& admin, nlohmann::json trace);

}  // namespace sealbus::cli
