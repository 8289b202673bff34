#include "store/remains.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/wal_filter.h>

#include <algorithm>
#include <cstring>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "store/copies.hpp"
#include "store/handles.hpp"

namespace sealbus::store {
namespace {

namespace fs = std::filesystem;
using rocksdb::Slice;
using rocksdb::Status;
using state::Family;

/// Oldest first.
std::vector<fs::path> numbered_files(const fs::path& directory, std::string_view extension) {
  std::vector<fs::path> files;
  for (const auto& file : fs::directory_iterator(directory)) {
    if (file.path().extension() == extension) files.push_back(file);
  }
  std::ranges::sort(files, {},
                    [](const fs::path& file) { return std::strtoull(file.filename().c_str(), nullptr, 10); });
  return files;
}

fs::path with_segments(const fs::path& directory, const fs::path& folder) {
  fs::create_directories(folder);
  link_segments(directory, folder);
  return folder;
}

/// Copies writes to the log and the payloads, as they are stored. Every database numbers its families alike.
class Gatherer final : public rocksdb::WalFilter, public rocksdb::WriteBatch::Handler {
 public:
  Gatherer(Database::Handles& into, std::string_view first) : into_(into), first_(first) {
    unlogged_.disableWAL = true;
  }

  [[nodiscard]] rocksdb::ColumnFamilyHandle* family(std::uint32_t number) const {
    for (const auto family : {Family::log, Family::bodies}) {
      if (into_[family]->GetID() == number) return into_[family];
    }
    return nullptr;
  }
  [[nodiscard]] std::uint64_t last_write() const { return last_write_; }
  /// A write that fails here must not pass for damage there.
  void check() const { into_.check(written_); }

  Status PutCF(std::uint32_t number, const Slice& key, const Slice& value) override {
    if (wants(number, key)) written_ = into_.db->Put(unlogged_, family(number), key, value);
    return written_;
  }
  Status DeleteCF(std::uint32_t number, const Slice& key) override {
    if (wants(number, key)) written_ = into_.db->Delete(unlogged_, family(number), key);
    return written_;
  }

  [[nodiscard]] const char* Name() const override { return "Gatherer"; }
  WalProcessingOption LogRecordFound(unsigned long long /*number*/, const std::string& /*file*/,
                                     const rocksdb::WriteBatch& batch, rocksdb::WriteBatch* /*replacement*/,
                                     bool* /*is_replaced*/) override {
    batch.Iterate(this);
    // A batch begins with the number of its first write.
    std::memcpy(&last_write_, batch.Data().data(), sizeof last_write_);
    last_write_ = le64toh(last_write_) + batch.Count() - 1;
    return WalProcessingOption::kIgnoreCurrentRecord;
  }

 private:
  [[nodiscard]] bool wants(std::uint32_t number, const Slice& key) const {
    return written_.ok() && family(number) != nullptr && key.ToStringView() >= first_;
  }

  Database::Handles& into_;
  std::string_view first_;
  rocksdb::WriteOptions unlogged_;
  Status written_;
  std::uint64_t last_write_ = 0;
};

}  // namespace

Remains::Remains(const fs::path& directory, const fs::path& scratch, std::string_view first)
    : first_(first), gathered_(with_segments(directory, scratch / "db"), Database::Durability::scratch) {
  for (const auto& table : numbered_files(directory, ".sst")) read_table(table);
  const auto last_write = read_logs(numbered_files(directory, ".log"), scratch / "logs");
  has_last_write_ = last_write >= Watermark::read(directory).value_or(UINT64_MAX) && last_write > 0;
  storage_ = gathered_.snapshot();
}

void Remains::read_table(const fs::path& file) {
  const auto note = [&](const Status& status) {
    damage_.push_back(printable(fmt::format("{}: {}", file.filename().string(), status.ToString())));
  };
  rocksdb::SstFileReader table{rocksdb::Options()};
  if (const auto status = table.Open(file); !status.ok()) return note(status);
  Gatherer gatherer(gathered_.handles(), first_);
  const auto family = static_cast<std::uint32_t>(table.GetTableProperties()->column_family_id);
  if (gatherer.family(family) == nullptr) return;

  std::unique_ptr<rocksdb::Iterator> cursor(table.NewIterator({}));
  for (cursor->Seek(first_); cursor->Valid(); cursor->Next())
    gatherer.PutCF(family, cursor->key(), cursor->value());
  if (!cursor->status().ok()) {
    note(cursor->status());
    // A damaged block stops a reader, so the rest is read from the other end.
    cursor.reset(table.NewIterator({}));
    for (cursor->SeekToLast(); cursor->Valid(); cursor->Prev())
      gatherer.PutCF(family, cursor->key(), cursor->value());
  }
  gatherer.check();
}

// RocksDB reads a write-ahead log only when it opens a database, so an empty one is given these.
std::uint64_t Remains::read_logs(const std::vector<fs::path>& files, const fs::path& scratch) {
  const auto& handles = gathered_.handles();
  rocksdb::Options options;
  options.create_if_missing = true;
  rocksdb::DB* db = nullptr;
  handles.check(rocksdb::DB::Open(options, scratch, &db));
  delete db;

  std::uint64_t number = 1'000'000;
  for (const auto& file : files) fs::create_hard_link(file, scratch / fmt::format("{}.log", ++number));
  Gatherer gatherer(gathered_.handles(), first_);
  options.wal_filter = &gatherer;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  handles.check(rocksdb::DB::OpenForReadOnly(options, scratch, &db));
  delete db;
  gatherer.check();
  return gatherer.last_write();
}

std::optional<std::string> Remains::seek(std::string_view first) const {
  const auto& handles = gathered_.handles();
  const std::unique_ptr<rocksdb::Iterator> cursor(handles.db->NewIterator({}, handles[Family::log]));
  cursor->Seek(first);
  handles.check(cursor->status());
  return cursor->Valid() ? std::optional(cursor->key().ToString()) : std::nullopt;
}

std::optional<std::string> Remains::get(Family family, std::string_view key) const {
  try {
    return storage_->get(family, key);
  } catch (const Error& error) {
    if (code::storage_failed != error.code()) throw;
    return std::nullopt;
  }
}

}  // namespace sealbus::store
