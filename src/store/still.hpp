#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "sealbus/command.hpp"

namespace sealbus::store {

/// Keeps a database's segments as they are: while any process holds one, purging waits. It writes nothing.
File hold_segments(const std::filesystem::path& directory);

/// A database's files as they were at one moment, in a private temporary folder. RocksDB cannot be read
/// beside a writer, which deletes files as it goes; a file that is held open here outlives that.
class Still {
 public:
  explicit Still(const std::filesystem::path& directory);

  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path; }

 private:
  struct Folder {
    Folder();
    Folder(const Folder&) = delete;
    ~Folder();

    std::filesystem::path path;
  };

  /// False if the writer changed the set of files meanwhile.
  bool take(const std::filesystem::path& directory);

  File hold_;
  Folder folder_;
  std::vector<File> files_;
};

}  // namespace sealbus::store
