#pragma once

#include <filesystem>

namespace sealbus::store {

/// Makes `to` a database that can be opened without changing the closed one in `from`. It shares the large
/// files, which are never rewritten, and so costs little time or space.
void clone_closed(const std::filesystem::path& from, const std::filesystem::path& to);

/// Copies a closed database as far as its write-ahead log is whole. False if it has other damage that shows
/// without reading it through.
bool copy_up_to_damage(const std::filesystem::path& from, const std::filesystem::path& to);

/// Links the segment files that `to` does not have yet.
void link_segments(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace sealbus::store
