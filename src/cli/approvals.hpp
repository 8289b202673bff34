#pragma once

#include "cli/output.hpp"
#include "sealbus/command.hpp"

namespace sealbus::cli {

/// As `approvals list --json` prints it.
Json hold_json(const Hold& hold);

}  // namespace sealbus::cli
