#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "sealbus/command.hpp"

namespace sealbus::store {

/// Where a value lies in the segments. It is stored as it is.
struct Extent {
  std::uint64_t segment = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

/// Append-only files for large values. RocksDB would copy each several times and write it twice, to its log
/// and to a table; here it is written once, and RocksDB keeps only its extent.
class Segments {
 public:
  struct ReadOnly {};

  explicit Segments(std::filesystem::path folder);
  Segments(std::filesystem::path folder, ReadOnly /*tag*/) : folder_(std::move(folder)) {}

  /// For the one writer. What a crash left at a segment's end has no extent.
  Extent append(std::string_view value);
  /// Must come before any extent is committed.
  void sync();

  /// For any thread. Throws `storage_failed` unless the bytes are those that were written.
  [[nodiscard]] std::string read(const Extent& extent) const;
  /// For any thread. Zeroes the bytes and frees their blocks, and deletes an old segment that this empties.
  void wipe(const Extent& extent) const;

  /// Where the next value would begin, with no size.
  [[nodiscard]] Extent end() const { return {last_, end_}; }
  /// Wipes all that follows what `end` once returned.
  void wipe_from(const Extent& end) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::uint64_t segment) const;
  void open_last();

  std::filesystem::path folder_;
  std::uint64_t last_ = 1;
  std::uint64_t end_ = 0;
  std::optional<File> file_;
  bool is_synced_ = true;
};

}  // namespace sealbus::store
