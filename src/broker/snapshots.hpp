#pragma once

#include "broker/bus_directory.hpp"
#include "store/database.hpp"

// The broker's half of a backup. It only freezes its files inside data/, so it needs no right to write
// elsewhere; the operator's command copies them.
namespace sealbus::broker {

inline constexpr std::string_view snapshot_verb = "snapshot";

inline std::filesystem::path snapshots_in(const std::filesystem::path& data) { return data / "snapshots"; }
/// Lists a backup's files, and marks its data as not to be served.
inline std::filesystem::path backup_list_of(const BusDirectory& bus) { return bus.data() / "BACKUP"; }

/// Links the database into a folder that is named after the order. Returns the answer's JSON.
std::string take_snapshot(store::Database& database, const std::filesystem::path& data, Id order);

/// Throws `bad_backup` for a backup: serving it would rewind the bus without a new epoch.
void refuse_backup(const BusDirectory& bus);

}  // namespace sealbus::broker
