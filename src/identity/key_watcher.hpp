#pragma once

#include <filesystem>

#include "identity/key_file.hpp"

namespace sealbus::identity {

/// A key file, followed through rotations.
class KeyWatcher {
 public:
  explicit KeyWatcher(const std::filesystem::path& path);
  /// With no file behind it, and so with an empty path.
  explicit KeyWatcher(KeyFile fixed);

  [[nodiscard]] const KeyFile& file() const { return file_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// True if the file now holds a new key, address or succession for the same agent and bus. A file that
  /// cannot be used changes nothing: it may be half written.
  bool refresh();

 private:
  using Stamp = std::array<std::int64_t, 4>;
  [[nodiscard]] Stamp stamp() const;

  std::filesystem::path path_;
  Stamp stamp_;
  KeyFile file_;
};

}  // namespace sealbus::identity
