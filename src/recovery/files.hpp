#pragma once

#include <filesystem>
#include <vector>

#include "sealbus/command.hpp"

// Copying and syncing whole folders.
namespace sealbus::recovery {

/// Refuses a link or a device: root may be reading a folder that the broker's user can write.
File open_regular(const std::filesystem::path& path);
std::uint64_t size_of(const File& file);

/// Reads up to `size` bytes and returns their BLAKE2b in hex. With a `copy`, it also writes them to that new
/// file, and makes its folders.
std::string read_through(const File& file, std::uint64_t size, const std::filesystem::path& copy = {});

/// The paths of all files below `folder`, relative to it and sorted.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

/// Makes the folder and all below it private to their owner, and durable.
void seal(const std::filesystem::path& folder);

/// Throws `disk_full` unless a broker on the same disk could go on after `bytes` more are written there.
void require_room(const std::filesystem::path& folder, std::uint64_t bytes);

/// A folder that is removed with this object, unless it has been renamed.
class WorkFolder {
 public:
  /// Clears away what a crash left there.
  explicit WorkFolder(std::filesystem::path path);
  WorkFolder(const WorkFolder&) = delete;
  ~WorkFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace sealbus::recovery
