#include "store/segments.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::store {
namespace {

constexpr std::uint64_t segment_bytes = 1024 * limits::mib;
constexpr std::uint64_t block_bytes = 4 * limits::kib;

[[noreturn]] void fail(std::string_view action, const std::filesystem::path& path, std::string_view cause) {
  throw Error(code::storage_failed(
      fmt::format("Cannot {} {}: {}.", action, printable(path.string()), cause),
      "Check the disk and its free space. For a damaged or missing file, run `sealbus salvage`."));
}

bool is_zero(const File& file, std::uint64_t first, std::uint64_t end) {
  std::string bytes(end - first, '\0');
  return ::pread(file.descriptor(), bytes.data(), bytes.size(), first) == std::ssize(bytes) &&
         bytes.find_first_not_of('\0') == std::string::npos;
}

}  // namespace

Segments::Segments(std::filesystem::path folder) : folder_(std::move(folder)) {
  if (std::filesystem::create_directory(folder_)) sync_folder_of(folder_);
  for (const auto& file : std::filesystem::directory_iterator(folder_)) {
    last_ = std::max<std::uint64_t>(last_, std::strtoull(file.path().filename().c_str(), nullptr, 10));
  }
  open_last();
}

std::filesystem::path Segments::path_of(std::uint64_t segment) const {
  return folder_ / std::to_string(segment);
}

void Segments::open_last() {
  const auto path = path_of(last_);
  const int descriptor =
      file_.emplace(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)).descriptor();
  if (descriptor < 0) fail("open", path, std::strerror(errno));
  end_ = std::filesystem::file_size(path);
  sync_folder_of(path);
}

Extent Segments::append(std::string_view value) {
  if (end_ >= segment_bytes) {
    sync();
    ++last_;
    open_last();
  }
  const Extent extent{last_, end_, value.size(), XXH3_64bits(value.data(), value.size())};
  is_synced_ = false;
  while (!value.empty()) {
    const auto written = ::pwrite(file_.value().descriptor(), value.data(), value.size(), end_);
    if (written < 0) fail("write", path_of(last_), std::strerror(errno));
    value.remove_prefix(written);
    end_ += written;
  }
  return extent;
}

void Segments::sync() {
  if (!is_synced_ && ::fdatasync(file_.value().descriptor()) != 0)
    fail("sync", path_of(last_), std::strerror(errno));
  is_synced_ = true;
}

std::string Segments::read(const Extent& extent) const {
  const auto path = path_of(extent.segment);
  std::string value(extent.size, '\0');
  const File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.descriptor() < 0 || ::pread(file.descriptor(), value.data(), value.size(), extent.offset) < 0) {
    fail("read", path, std::strerror(errno));
  }
  if (XXH3_64bits(value.data(), value.size()) != extent.checksum) {
    fail("read", path, fmt::format("it is damaged or cut short at byte {}", extent.offset));
  }
  return value;
}

void Segments::wipe(const Extent& extent) const {
  const auto path = path_of(extent.segment);
  const File file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file.descriptor() < 0 && errno == ENOENT) return;
  if (file.descriptor() < 0) fail("open", path, std::strerror(errno));
  const bool is_closed = std::filesystem::exists(path_of(extent.segment + 1));

  // Only whole blocks are freed, so take along what the neighbours' wiping left of theirs.
  auto first = extent.offset;
  auto end = extent.offset + extent.size;
  const auto block_end = (end + block_bytes - 1) / block_bytes * block_bytes;
  if (is_zero(file, first - first % block_bytes, first)) first -= first % block_bytes;
  if (is_zero(file, end,
              is_closed ? std::clamp<std::uint64_t>(std::filesystem::file_size(path), end, block_end)
                        : block_end)) {
    end = block_end;
  }
  if (::fallocate(file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first, end - first) != 0 ||
      ::fsync(file.descriptor()) != 0) {
    fail("wipe", path, std::strerror(errno));
  }
  if (is_closed && ::lseek(file.descriptor(), 0, SEEK_DATA) < 0 && errno == ENXIO)
    std::filesystem::remove(path);
}

void Segments::wipe_from(const Extent& end) const {
  for (auto segment = end.segment; segment <= last_; ++segment) {
    std::error_code is_gone;
    const auto size = std::filesystem::file_size(path_of(segment), is_gone);
    const auto first = segment == end.segment ? end.offset : 0;
    if (!is_gone && size > first) wipe({segment, first, size - first});
  }
}

}  // namespace sealbus::store
