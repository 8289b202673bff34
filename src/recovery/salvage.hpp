#pragma once

#include "broker/bus_directory.hpp"
#include "recovery/rewind.hpp"

namespace sealbus::recovery {

/// Makes a new database from what can be read of a stopped bus's damaged one, which is kept as it is, and
/// starts a new epoch. Returns nothing, and changes nothing, if it finds no damage.
std::optional<Rewind> salvage(const broker::BusDirectory& bus);

}  // namespace sealbus::recovery
