#pragma once

#include "cli/output.hpp"

namespace sealbus::cli {

/// One RFC 4180 record on one line. Each cell is made printable, and never reads as a formula.
void print_csv(const Row& cells);

}  // namespace sealbus::cli
