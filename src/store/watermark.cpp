#include "store/watermark.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace sealbus::store {

Watermark::Watermark(const std::filesystem::path& directory, std::uint64_t recovered)
    : path_(directory / "WATERMARK"), file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  std::uint64_t reached = 0;
  if (::pread(file_.descriptor(), &reached, sizeof reached, 0) < 0) throw_io_error("read", path_);
  if (recovered >= reached) return;
  throw Error(code::storage_failed(
      fmt::format("The database in {} has lost its last {} writes: the end of its write-ahead log is damaged "
                  "or missing.",
                  printable(directory.string()), reached - recovered),
      fmt::format("Restore the directory from a copy. To go on without those writes, delete {}.",
                  printable(path_.string()))));
}

void Watermark::raise_to(std::uint64_t sequence) const {
  if (::pwrite(file_.descriptor(), &sequence, sizeof sequence, 0) < 0) throw_io_error("write", path_);
}

}  // namespace sealbus::store
