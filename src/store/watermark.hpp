#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "sealbus/command.hpp"

namespace sealbus::store {

inline constexpr std::string_view damage_remedy =
    "Nothing was discarded. Run `sealbus salvage` to keep what can be read, or `sealbus restore` a backup.";

/// How far the database had got, in a file beside it. RocksDB takes a write-ahead log whose end is missing or
/// damaged for one that a crash cut short, and opens it without a word.
///
/// The mark moves only after a sync and is not synced itself, so it may lag but never leads.
class Watermark {
 public:
  /// Throws `storage_failed` if the database in `directory` has come back with less than it once had.
  Watermark(const std::filesystem::path& directory, std::uint64_t recovered);

  /// Nothing if the directory has no mark.
  static std::optional<std::uint64_t> read(const std::filesystem::path& directory);

  void raise_to(std::uint64_t sequence) const;

 private:
  std::filesystem::path path_;
  File file_;
};

}  // namespace sealbus::store
