#pragma once

#include "broker/bus_directory.hpp"
#include "recovery/rewind.hpp"

namespace sealbus::recovery {

/// Puts the backup in `folder` in the place of a stopped bus's data, which is kept, and starts a new epoch.
/// If it throws or is killed, the bus has the data that it had.
Rewind restore(const broker::BusDirectory& bus, const std::filesystem::path& folder);

}  // namespace sealbus::recovery
