#include "store/database.hpp"

#include <fmt/format.h>
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "store/handles.hpp"

namespace sealbus::store {
namespace {

using limits::mib;

constexpr std::string_view format_key = "#format";
constexpr std::string_view format_version = "1";

rocksdb::DBOptions database_options() {
  rocksdb::DBOptions options;
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  // The default opens a damaged log without a word, and drops the synced records after the damage.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // Keeps the log until the watermark has vouched for it.
  options.avoid_flush_during_recovery = true;
  // Bounds the time to restart.
  options.max_total_wal_size = 96 * mib;
  options.allow_concurrent_memtable_write = false;
  options.info_log_level = rocksdb::InfoLogLevel::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_open_files = 1024;
  return options;
}

rocksdb::ColumnFamilyOptions family_options(const std::shared_ptr<rocksdb::Cache>& cache, bool ascending) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache;
  // Debian's build computes CRC32C in software.
  table.checksum = rocksdb::kXXH3;

  rocksdb::ColumnFamilyOptions options;
  options.write_buffer_size = 16 * mib;
  // Ascending files never overlap, so compaction moves them instead of rewriting them.
  options.compression = rocksdb::kNoCompression;
  if (!ascending) {
    table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    table.cache_index_and_filter_blocks = true;
    table.pin_l0_filter_and_index_blocks_in_cache = true;
    // Most views' keys ascend, so each view remembers where its last key went.
    options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(1));
    options.memtable_whole_key_filtering = true;
    options.memtable_prefix_bloom_size_ratio = 0.02;
  }
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

void check_format(const Database::Handles& handles, Transaction& transaction) {
  const auto version = transaction.get(state::Family::views, format_key);
  if (!version) {
    transaction.put(state::Family::views, format_key, format_version);
    transaction.commit();
  } else if (*version != format_version) {
    throw Error(code::unsupported_version(
        fmt::format("{} has data format {}, and this program reads format {}.",
                    printable(handles.directory.string()), printable(*version), format_version),
        "Upgrade Sealbus."));
  }
}

}  // namespace

void Database::Handles::check(const rocksdb::Status& status) const {
  if (status.ok()) return;
  throw Error(code::storage_failed(
      fmt::format("The database in {} failed: {}.", printable(directory.string()), status.ToString()),
      status.IsCorruption()
          ? "Nothing was discarded. Copy the directory before you try to repair it."
          : "Check the disk's free space and the directory's permissions, then start again."));
}

Database::Database(const std::filesystem::path& directory, Durability durability)
    : handles_(std::make_unique<Handles>(directory, durability)) {
  const auto cache = rocksdb::NewLRUCache(48 * mib, 2);
  const std::vector<rocksdb::ColumnFamilyDescriptor> families = {
      {"log", family_options(cache, true)},
      {"bodies", family_options(cache, true)},
      {rocksdb::kDefaultColumnFamilyName, family_options(cache, false)}};
  rocksdb::DB* db = nullptr;
  handles_->check(rocksdb::DB::Open(database_options(), directory, families, &handles_->families, &db));
  handles_->db.reset(db);
  if (durability == Durability::synced) handles_->watermark.emplace(directory, db->GetLatestSequenceNumber());
  handles_->check(db->Flush({}, handles_->families));
  check_format(*handles_, *writer());
  for (const auto* folder : {"entries", "bodies"}) handles_->segments.emplace_back(directory / folder);
}

Database::~Database() = default;

}  // namespace sealbus::store
