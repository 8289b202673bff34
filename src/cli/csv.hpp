#pragma once

#include "cli/output.hpp"

namespace sealbus::cli {

/// One RFC 4180 record on one line, with its end. Each cell is made printable, and never reads as a formula.
std::string csv_record(const Row& cells);

}  // namespace sealbus::cli
