#pragma once

#include <filesystem>
#include <random>

// A model of a disk that keeps no more than POSIX promises: a file's bytes as of its last sync, and a
// folder's names as of the folder's last sync. It relies on synced bytes never being overwritten.
namespace sealbus::test {

class Ledger {
 public:
  /// Its notes go in `folder`, which must be on the same file system as what they describe.
  explicit Ledger(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// A file or a folder is on the disk as it is now.
  void note_sync(const std::filesystem::path& path) const;
  /// Forgets all notes, and takes all below `root` to be on the disk.
  void start(const std::filesystem::path& root) const;
  /// Leaves in the folder `root` only what was on the disk. With `chance`, files may also keep some of their
  /// unsynced bytes, in any state.
  void cut_power(const std::filesystem::path& root, std::mt19937* chance = nullptr) const;

 private:
  void recall_folder(const std::string& identity, const std::filesystem::path& to,
                     std::mt19937* chance) const;
  void recall_file(const std::string& identity, const std::filesystem::path& to, std::mt19937* chance) const;

  std::filesystem::path folder_;
};

}  // namespace sealbus::test
