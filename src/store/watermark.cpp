#include "store/watermark.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace sealbus::store {

constexpr std::string_view watermark_name = "WATERMARK";

std::optional<std::uint64_t> Watermark::read(const std::filesystem::path& directory) {
  const auto path = directory / watermark_name;
  const File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.descriptor() < 0 && errno == ENOENT) return std::nullopt;
  std::uint64_t reached = 0;
  if (::pread(file.descriptor(), &reached, sizeof reached, 0) < 0) throw_io_error("read", path);
  return reached;
}

Watermark::Watermark(const std::filesystem::path& directory, std::uint64_t recovered)
    : path_(directory / watermark_name), file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  if (file_.descriptor() < 0) throw_io_error("open", path_);
  const auto reached = read(directory).value_or(0);
  if (recovered >= reached) return;
  throw Error(code::storage_failed(
      fmt::format("The database in {} has lost its last {} writes: the end of its write-ahead log is damaged "
                  "or missing.",
                  printable(directory.string()), reached - recovered),
      std::string(damage_remedy)));
}

void Watermark::raise_to(std::uint64_t sequence) const {
  if (::pwrite(file_.descriptor(), &sequence, sizeof sequence, 0) < 0) throw_io_error("write", path_);
}

}  // namespace sealbus::store
