#pragma once

#include <vector>

#include "broker/bus_directory.hpp"

namespace sealbus::admin {
class Operator;
}

namespace sealbus::recovery {

using broker::BusDirectory;

/// What a backup says of itself, in its data/BACKUP.
struct Backup {
  struct Item {
    /// Relative to the backup's folder.
    std::filesystem::path path;
    std::uint64_t size = 0;
    std::string checksum;
  };

  std::string bus;
  Time time;
  /// It has everything up to this entry.
  Id last_id = Id::none;
  std::vector<Item> files;

  [[nodiscard]] std::uint64_t bytes() const;
  /// Throws `bad_backup` unless `folder` has a finished backup.
  static Backup load(const std::filesystem::path& folder);
};

/// Copies the bus into `folder`, which must be new or empty, and checks the copy. It lets go of `admin` once
/// the broker has done its part, since a borrowed broker keeps `serve` waiting.
Backup back_up(const BusDirectory& bus, std::unique_ptr<admin::Operator> admin,
               const std::filesystem::path& folder);
/// The same from a cluster's shared log, whether or not any broker runs.
Backup back_up(const BusDirectory& bus, const policy::Cluster& cluster, const std::filesystem::path& folder);

/// Throws `bad_backup` unless each of the backup's files matches its checksum. With `copy`, that folder gets
/// the bytes that were checked.
void check_files(const std::filesystem::path& folder, const Backup& backup,
                 const std::filesystem::path& copy = {});

}  // namespace sealbus::recovery
