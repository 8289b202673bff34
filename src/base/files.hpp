#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

namespace sealbus {

/// Throws `io_failed` with errno's text, as in "Cannot ACTION PATH: ...".
[[noreturn]] void throw_io_error(std::string_view action, const std::filesystem::path& path);

/// Writes and syncs a new file. Throws `already_exists` rather than replace one.
void create_file(const std::filesystem::path& path, std::string_view content, mode_t mode);
/// Makes a new name durable.
void sync_folder_of(const std::filesystem::path& path);
/// An atomic, synced rename.
void replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// Raises the soft limit on open files to the hard one: each connection costs descriptors.
void raise_descriptor_limit();

}  // namespace sealbus
