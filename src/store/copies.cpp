#include "store/copies.hpp"

#include <rocksdb/utilities/checkpoint.h>
#include <unistd.h>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "store/handles.hpp"
#include "store/inventory.hpp"

namespace sealbus::store {

namespace fs = std::filesystem;

void link_segments(const fs::path& from, const fs::path& to) {
  for (const auto& folder : fs::directory_iterator(from)) {
    if (!folder.is_directory()) continue;
    const auto target = to / folder.path().filename();
    fs::create_directories(target);
    for (const auto& file : fs::directory_iterator(folder)) {
      const auto link = target / file.path().filename();
      if (::link(file.path().c_str(), link.c_str()) != 0 && errno != EEXIST && errno != ENOENT)
        throw_io_error("link", link);
    }
  }
}

void clone_closed(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  link_segments(from, to);
  for (const auto& file : fs::directory_iterator(from)) {
    if (file.path().extension() == ".sst") {
      fs::create_hard_link(file, to / file.path().filename());
    } else if (file.is_regular_file()) {
      fs::copy_file(file, to / file.path().filename());
    }
  }
}

bool copy_up_to_damage(const fs::path& from, const fs::path& to) {
  try {
    Inventory(from).check();
  } catch (const Error& error) {
    if (code::storage_failed != error.code()) throw;
    return false;
  }
  fs::copy(from, to, fs::copy_options::recursive);
  rocksdb::DBOptions options;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  std::vector<std::string> names;
  if (!rocksdb::DB::ListColumnFamilies(options, to, &names).ok()) return false;
  rocksdb::ColumnFamilyOptions as_they_are;
  as_they_are.compression = rocksdb::kNoCompression;
  as_they_are.disable_auto_compactions = true;
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
  families.reserve(names.size());
  for (const auto& name : names) families.emplace_back(name, as_they_are);

  Database::Handles copy(to, Database::Durability::scratch);
  rocksdb::DB* db = nullptr;
  if (!rocksdb::DB::Open(options, to, families, &copy.families, &db).ok()) return false;
  copy.db.reset(db);
  Watermark(to, UINT64_MAX).raise_to(db->GetLatestSequenceNumber());
  return true;
}

void Database::link_into(const fs::path& folder) {
  rocksdb::Checkpoint* created = nullptr;
  handles_->check(rocksdb::Checkpoint::Create(handles_->db.get(), &created));
  const std::unique_ptr<rocksdb::Checkpoint> checkpoint(created);
  const auto committed = handles_->db->GetLatestSequenceNumber();
  handles_->check(checkpoint->CreateCheckpoint(folder));
  // Afterwards, so that they hold every value that the checkpoint points to.
  link_segments(handles_->directory, folder);
  Watermark(folder, committed).raise_to(committed);
}

void Database::read_through() {
  const auto storage = snapshot();
  const std::string past_every_key(16, '\xff');
  for (std::size_t family = 0; family < handles_->families.size(); ++family) {
    storage->scan(static_cast<state::Family>(family), "", past_every_key,
                  [](std::string_view /*key*/, std::string_view /*value*/) { return true; });
  }
}

}  // namespace sealbus::store
