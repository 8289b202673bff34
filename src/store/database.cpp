#include "store/database.hpp"

#include <fmt/format.h>
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "store/format.hpp"
#include "store/handles.hpp"
#include "store/opening.hpp"

namespace sealbus::store {
namespace {

using limits::mib;

constexpr std::string_view format_key = "#format";
constexpr std::array segment_folders = {"entries", "bodies"};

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
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_open_files = 1024;
  // A manifest names each table's first and last key, so an old one could keep a key that was purged.
  options.max_manifest_file_size = 1;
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
  // Purging rewrites tables, and must find room for that on a nearly full disk.
  options.target_file_size_base = 16 * mib;
  options.max_bytes_for_level_base = options.max_compaction_bytes = 64 * mib;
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

}  // namespace

void Database::Handles::check(const rocksdb::Status& status) const {
  if (status.ok()) return;
  throw Error(code::storage_failed(
      fmt::format("The database in {} failed: {}.", printable(directory.string()), status.ToString()),
      status.IsCorruption()
          ? std::string(damage_remedy)
          : "Check the disk's free space and the directory's permissions, then start again."));
}

Database::Database(const std::filesystem::path& directory, Durability durability)
    : handles_(std::make_unique<Handles>(directory, durability)) {
  const auto cache = rocksdb::NewLRUCache(48 * mib, 2);
  const std::vector<rocksdb::ColumnFamilyDescriptor> families = {
      {"log", family_options(cache, true)},
      {"bodies", family_options(cache, true)},
      {rocksdb::kDefaultColumnFamilyName, family_options(cache, false)}};
  refuse_newer_format(directory);
  if (durability == Durability::frozen) {
    rocksdb::DB* db = nullptr;
    auto options = database_options();
    options.max_open_files = -1;
    const auto& still = handles_->still.emplace(directory);
    handles_->check(rocksdb::DB::OpenForReadOnly(options, still.path(), families, &handles_->families, &db));
    handles_->db.reset(db);
    for (const auto* folder : segment_folders) {
      handles_->segments.emplace_back(directory / folder, Segments::ReadOnly{});
    }
    static_cast<void>(format());
    return;
  }
  open_whole(*handles_, database_options(), families);
  const bool is_current = format() == current_format;
  for (const auto* folder : segment_folders) handles_->segments.emplace_back(directory / folder);
  if (is_current) mark_current();
}

unsigned Database::format() {
  const auto version = snapshot()->get(state::Family::views, format_key);
  return version ? read_format(handles_->directory, *version) : current_format;
}

void Database::mark_current() {
  const auto transaction = writer();
  const auto version = std::to_string(current_format);
  if (transaction->get(state::Family::views, format_key) != version) {
    transaction->put(state::Family::views, format_key, version);
    transaction->commit();
  }
  write_format_file(handles_->directory);
  // Not before: the program that wrote format 1 would not keep the purger's notes up to date.
  if (handles_->durability == Durability::synced && !handles_->purger) handles_->purger.emplace(*handles_);
}

Database::~Database() = default;

}  // namespace sealbus::store
