#pragma once

#include <vector>

#include "store/database.hpp"

namespace sealbus::store {

/// Whatever can still be read of a closed database's log and payloads. It takes them from each table and
/// write-ahead log by itself, so it needs no MANIFEST, and it changes nothing there.
class Remains {
 public:
  /// Gathers the keys from `first` on in `scratch`, a new folder on the same file system.
  Remains(const std::filesystem::path& directory, const std::filesystem::path& scratch,
          std::string_view first = {});

  /// The first key of the log from `first` on.
  [[nodiscard]] std::optional<std::string> seek(std::string_view first) const;
  /// Nothing if the value is missing or damaged.
  [[nodiscard]] std::optional<std::string> get(state::Family family, std::string_view key) const;
  /// The tables that could not be read to their ends, each with the reason.
  [[nodiscard]] const std::vector<std::string>& damage() const { return damage_; }
  /// Whether a write-ahead log was read as far as the watermark, so that the log's end is not lost.
  [[nodiscard]] bool has_last_write() const { return has_last_write_; }

 private:
  void read_table(const std::filesystem::path& file);
  /// Returns the number of the last write.
  std::uint64_t read_logs(const std::vector<std::filesystem::path>& files,
                          const std::filesystem::path& scratch);

  std::string first_;
  Database gathered_;
  std::unique_ptr<state::Storage> storage_;
  std::vector<std::string> damage_;
  bool has_last_write_ = false;
};

}  // namespace sealbus::store
