#pragma once

#include "broker/bus_directory.hpp"
#include "recovery/files.hpp"

namespace sealbus::recovery {

/// Where a stopped bus's next database is made. Until `install`, the bus's own is only read.
class Staging {
 public:
  /// Throws `bus_in_use` while a broker runs. One that starts meanwhile waits.
  explicit Staging(const broker::BusDirectory& bus);

  [[nodiscard]] std::filesystem::path current() const { return bus_.data() / "db"; }
  /// A place that goes away with this object.
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const { return folder_.path() / name; }

  /// Puts a closed database in the place of the current one, in one step. Returns where that one is kept,
  /// or nothing if there was none.
  std::filesystem::path install(const std::filesystem::path& database, Time now) const;

 private:
  broker::BusDirectory bus_;
  /// The broker's user has this file.
  std::filesystem::path owned_;
  broker::DataLock lock_;
  WorkFolder folder_;
};

/// The databases that restores and salvages have replaced, as far as this user can see them.
std::vector<std::filesystem::path> replaced_databases(const broker::BusDirectory& bus);

}  // namespace sealbus::recovery
