#pragma once

#include <filesystem>
#include <optional>

#include "cluster/shared_log.hpp"
#include "store/database.hpp"

namespace sealbus::cluster {

/// Whether the database in this directory is a node's copy of a shared log.
bool is_copy(const std::filesystem::path& directory);
/// Throws `cluster_mismatch` if it is.
void refuse_copy(const std::filesystem::path& directory);
/// Turns a closed database into a copy that has got to `position`, and the other way.
void make_copy(const std::filesystem::path& directory, const std::string& bus, const Position& position);
void make_independent(const std::filesystem::path& directory);

Position read_position(state::Storage& storage);
void write_position(state::Storage& storage, const Position& position);

/// A node's RocksDB, which holds some beginning of the shared log and never anything else. Its position is
/// part of each of its commits.
class Copy {
 public:
  /// Throws `cluster_mismatch` if the directory has other data.
  Copy(std::filesystem::path directory, std::string bus);

  /// Opens it if it is closed.
  store::Database& database();
  void close() { database_.reset(); }
  Position position() { return read_position(*database().snapshot()); }
  bool is_purging() { return database().snapshot()->is_purging(); }

  /// Applies some more of the log, or starts over if what it needs is gone. True once it has `outlook.head`.
  bool advance(SharedLog& log, const Outlook& outlook);
  void discard();
  /// Keeps the files under another name, and returns that.
  std::filesystem::path set_aside();

 private:
  void load_image(SharedLog& log, const Outlook& outlook);
  bool apply_rows(SharedLog& log, const Outlook& outlook, Position position);

  std::filesystem::path directory_;
  std::string bus_;
  std::optional<store::Database> database_;
  /// While it starts over: which image, and the next part of that.
  struct Loading {
    std::int64_t base = 0;
    std::int64_t part = 0;
  };
  std::optional<Loading> loading_;
};

}  // namespace sealbus::cluster
