#pragma once

#include <filesystem>
#include <memory>

#include "state/storage.hpp"

namespace sealbus::store {

/// Storage that gathers its writes into one batch.
class Transaction : public state::Storage {
 public:
  [[nodiscard]] virtual std::size_t pending_bytes() const = 0;
  /// Writes the batch atomically and returns once it is on disk.
  virtual void commit() = 0;
};

/// A RocksDB in a directory. Every failure throws `storage_failed`: the broker then exits and recovers.
class Database {
 public:
  enum class Durability : std::uint8_t {
    synced,
    scratch,
    /// Opened as strictly as `synced`, and never purged: for a clone that shares its segments.
    cloned,
    /// Only for snapshots, of the moment at which it opens. It writes nothing to the directory, needs no
    /// lock on it, and may be opened while a broker serves it.
    frozen,
  };

  explicit Database(const std::filesystem::path& directory, Durability durability = Durability::synced);
  Database(const Database&) = delete;
  ~Database();

  /// There is one writer.
  std::unique_ptr<Transaction> writer();
  /// What has been committed so far, for any one thread. What it writes goes nowhere.
  std::unique_ptr<state::Storage> snapshot();

  /// The version of the data, which is older than `current_format` until it has been migrated.
  unsigned format();
  /// Records that the migration is complete.
  void mark_current();

  /// Makes `folder` a database with all that has been committed, from any thread. Its large files are hard
  /// links, so this is quick, and no backup.
  void link_into(const std::filesystem::path& folder);
  /// Reads every value, and throws unless it matches its checksum.
  void read_through();

  struct Handles;
  /// For the code in store/ that works below `Storage`.
  [[nodiscard]] Handles& handles() const { return *handles_; }

 private:
  std::unique_ptr<Handles> handles_;
};

}  // namespace sealbus::store
