#pragma once

#include <filesystem>
#include <string_view>

namespace sealbus::store {

inline constexpr unsigned current_format = 2;

/// Throws `unsupported_version` unless this program can read, or migrate, a database of that version.
unsigned read_format(const std::filesystem::path& directory, std::string_view version);

/// Opening a RocksDB changes its files, so the version is also in a file of its own. This reads only that.
void refuse_newer_format(const std::filesystem::path& directory);
void write_format_file(const std::filesystem::path& directory);

}  // namespace sealbus::store
