#pragma once

#include <cstdint>
#include <filesystem>

#include "sealbus/command.hpp"

namespace sealbus::store {

/// How far the database had got, in a file beside it. RocksDB takes a write-ahead log whose end is missing or
/// damaged for one that a crash cut short, and opens it without a word.
///
/// The mark moves only after a sync and is not synced itself, so it may lag but never leads.
class Watermark {
 public:
  /// Throws `storage_failed` if the database in `directory` has come back with less than it once had.
  Watermark(const std::filesystem::path& directory, std::uint64_t recovered);

  void raise_to(std::uint64_t sequence) const;

 private:
  std::filesystem::path path_;
  File file_;
};

}  // namespace sealbus::store
