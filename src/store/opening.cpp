#include "store/opening.hpp"

#include "base/files.hpp"
#include "store/inventory.hpp"

namespace sealbus::store {
namespace {

using rocksdb::WALRecoveryMode;
using Families = std::vector<rocksdb::ColumnFamilyDescriptor>;

/// Debian's RocksDB aborts when it writes to its LOG file on a full disk. Its errors reach us as statuses.
class NoLog final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

/// The last write that this way of reading the log comes to. It changes no file.
std::optional<std::uint64_t> reach(const std::filesystem::path& directory, rocksdb::DBOptions options,
                                   const Families& families, WALRecoveryMode mode) {
  options.wal_recovery_mode = mode;
  Database::Handles probe(directory, Database::Durability::scratch);
  rocksdb::DB* db = nullptr;
  if (!rocksdb::DB::OpenForReadOnly(options, directory, families, &probe.families, &db).ok())
    return std::nullopt;
  probe.db.reset(db);
  return db->GetLatestSequenceNumber();
}

/// One write is under way at a time. So a torn one has nothing whole after it, and lies past the watermark.
bool is_only_torn(const std::filesystem::path& directory, const rocksdb::DBOptions& options,
                  const Families& families) {
  const auto mark = Watermark::read(directory);
  const auto before_damage = reach(directory, options, families, WALRecoveryMode::kPointInTimeRecovery);
  return mark && before_damage && *before_damage >= *mark &&
         before_damage == reach(directory, options, families, WALRecoveryMode::kSkipAnyCorruptedRecords);
}

}  // namespace

void open_whole(Database::Handles& handles, rocksdb::DBOptions options, const Families& families) {
  const auto& directory = handles.directory;
  const bool is_synced = handles.durability != Database::Durability::scratch;
  const auto inventory = std::make_shared<Inventory>(directory);
  if (is_synced) inventory->check();

  rocksdb::DB* db = nullptr;
  options.info_log = std::make_shared<NoLog>();
  if (is_synced) options.listeners.push_back(inventory);
  auto status = rocksdb::DB::Open(options, directory, families, &handles.families, &db);
  if (status.IsCorruption() && is_synced && is_only_torn(directory, options, families)) {
    options.wal_recovery_mode = WALRecoveryMode::kPointInTimeRecovery;
    status = rocksdb::DB::Open(options, directory, families, &handles.families, &db);
  }
  handles.check(status);
  handles.db.reset(db);
  if (is_synced) handles.watermark.emplace(directory, db->GetLatestSequenceNumber());
  handles.check(db->Flush({}, handles.families));
  if (!is_synced) return;
  // RocksDB does not sync the name of a directory that it makes.
  sync_folder_of(directory);
  handles.watermark.value().raise_to(db->GetLatestSequenceNumber());
  inventory->take(*db);
}

}  // namespace sealbus::store
