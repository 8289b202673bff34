#pragma once

#include <rocksdb/listener.h>

#include <filesystem>
#include <mutex>

namespace sealbus::store {

/// The files that the database cannot do without, in a file beside it.
///
/// RocksDB takes a MANIFEST that has lost its end for an older state, and deletes the tables that this does
/// not name. Without CURRENT it starts afresh, and it does not miss a write-ahead log. So this is checked
/// before RocksDB sees the directory. Like the watermark, it may lag but never leads.
class Inventory final : public rocksdb::EventListener {
 public:
  explicit Inventory(std::filesystem::path directory) : directory_(std::move(directory)) {}

  /// Throws `storage_failed`.
  void check() const;
  void take(rocksdb::DB& db);

  void OnFlushCompleted(rocksdb::DB* db, const rocksdb::FlushJobInfo& /*job*/) override { refresh(*db); }
  void OnCompactionCompleted(rocksdb::DB* db, const rocksdb::CompactionJobInfo& /*job*/) override {
    refresh(*db);
  }

 private:
  void refresh(rocksdb::DB& db) noexcept;
  [[noreturn]] void fail(std::string_view file, std::string_view problem) const;
  [[nodiscard]] std::string current_manifest() const;

  std::filesystem::path directory_;
  std::mutex mutex_;
};

}  // namespace sealbus::store
