#pragma once

#include "harness/results.hpp"
#include "systems/sealbus.hpp"

namespace sealbus::bench {

/// Gives the default listing a row to find.
void plant_denial(const Sealbus& sealbus);

/// From starting `sealbus audit list` over the hour from `begins` to its first row, with and without --all.
void time_audit_window(const Sealbus& sealbus, Time begins, std::size_t stored, Results& results);

}  // namespace sealbus::bench
