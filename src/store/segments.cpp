#include "store/segments.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstring>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::store {
namespace {

constexpr std::uint64_t segment_bytes = 1024 * limits::mib;

[[noreturn]] void fail(std::string_view action, const std::filesystem::path& path, std::string_view cause) {
  throw Error(code::storage_failed(fmt::format("Cannot {} {}: {}.", action, printable(path.string()), cause),
                                   "Check the disk and its free space, or restore the file from a copy."));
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

}  // namespace sealbus::store
