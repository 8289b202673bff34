#include "recovery/files.hpp"

#include <fmt/format.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "identity/keys.hpp"

namespace sealbus::recovery {
namespace {

namespace fs = std::filesystem;

/// Each piece is synced by itself, so that the broker's own syncs never queue behind gigabytes.
constexpr std::uint64_t piece_bytes = 4 * limits::mib;

File create_private(const fs::path& path) {
  fs::create_directories(path.parent_path());
  File file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.descriptor() < 0) throw_io_error("create", path);
  return file;
}

void seal_one(const fs::path& path, mode_t mode) {
  const File file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (file.descriptor() < 0 || ::fchmod(file.descriptor(), mode) != 0 || ::fsync(file.descriptor()) != 0)
    throw_io_error("sync", path);
}

}  // namespace

File open_regular(const fs::path& path) {
  File file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (file.descriptor() < 0 || ::fstat(file.descriptor(), &status) != 0) throw_io_error("open", path);
  if (!S_ISREG(status.st_mode)) {
    throw Error(code::io_failed(fmt::format("{} is not a regular file.", printable(path.string())),
                                "Find out who put it there."));
  }
  return file;
}

std::uint64_t size_of(const File& file) { return ::lseek(file.descriptor(), 0, SEEK_END); }

std::string read_through(const File& file, std::uint64_t size, const fs::path& copy) {
  const auto target = copy.empty() ? std::nullopt : std::optional(create_private(copy));
  identity::Bytes32 digest{};
  crypto_generichash_state hash;
  crypto_generichash_init(&hash, nullptr, 0, digest.size());
  std::string piece(std::min(size, piece_bytes), '\0');
  for (std::uint64_t offset = 0; offset < size;) {
    const auto count = ::pread(file.descriptor(), piece.data(), std::min(size - offset, piece_bytes), offset);
    if (count < 0) throw_io_error("read the original of", copy);
    if (count == 0) break;
    offset += count;
    crypto_generichash_update(&hash, reinterpret_cast<const unsigned char*>(piece.data()), count);
    if (!target) continue;
    target->write(std::string_view(piece).substr(0, count));
    if (::fdatasync(target->descriptor()) != 0) throw_io_error("sync", copy);
  }
  crypto_generichash_final(&hash, digest.data(), digest.size());
  return identity::to_hex(digest);
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) files.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(files);
  return files;
}

void seal(const fs::path& folder) {
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    seal_one(entry, entry.is_directory() ? 0700 : 0600);
  seal_one(folder, 0700);
  sync_folder_of(folder);
}

void require_room(const fs::path& folder, std::uint64_t bytes) {
  const auto needed = bytes + limits::free_disk_bytes;
  const auto available = fs::space(folder).available;
  if (available >= needed) return;
  throw Error(code::disk_full(fmt::format("This needs {} MiB free in {}, which has {}.", needed / limits::mib,
                                          printable(folder.string()), available / limits::mib),
                              "Free some space there."));
}

WorkFolder::WorkFolder(fs::path path) : path_(std::move(path)) {
  fs::remove_all(path_);
  if (::mkdir(path_.c_str(), 0700) != 0) throw_io_error("create", path_);
}

WorkFolder::~WorkFolder() {
  std::error_code left_for_next_time;
  fs::remove_all(path_, left_for_next_time);
}

}  // namespace sealbus::recovery
