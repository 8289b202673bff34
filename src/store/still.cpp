#include "store/still.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <map>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace sealbus::store {
namespace {

namespace fs = std::filesystem;

constexpr int attempts = 1000;

bool is_table(const fs::path& name) { return name.extension() == ".sst"; }
bool is_manifest(const fs::path& name) { return name.string().starts_with("MANIFEST-"); }

/// The files that RocksDB reads, with the sizes of its manifests: any change to its tables shows in these.
std::map<fs::path, std::uintmax_t> list(const fs::path& directory) {
  std::map<fs::path, std::uintmax_t> files;
  for (const auto& file : fs::directory_iterator(directory)) {
    const auto name = file.path().filename();
    std::error_code is_gone;
    if (is_manifest(name)) files[name] = file.file_size(is_gone);
    if (is_table(name) || name.extension() == ".log" || name == "CURRENT") files[name] = 0;
  }
  return files;
}

/// In memory, so that no payload is left in a temporary file. RocksDB bounds the size of what is copied.
File copy_of(const File& file, const fs::path& path) {
  File copy(::memfd_create("sealbus", MFD_CLOEXEC));
  for (off_t left = ::lseek(file.descriptor(), 0, SEEK_END), offset = 0; left > 0;) {
    const auto copied = ::sendfile(copy.descriptor(), file.descriptor(), &offset, left);
    if (copied <= 0) throw_io_error("copy", path);
    left -= copied;
  }
  return copy;
}

}  // namespace

File hold_segments(const fs::path& directory) {
  File folder(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.descriptor() < 0 || ::flock(folder.descriptor(), LOCK_SH) != 0)
    throw_io_error("open", directory);
  return folder;
}

Still::Folder::Folder() {
  std::string pattern = fs::temp_directory_path() / "sealbus-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw_io_error("create", pattern);
  path = pattern;
}

Still::Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Still::Still(const fs::path& directory) : hold_(hold_segments(directory)) {
  raise_descriptor_limit();
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (take(directory)) return;
  }
  throw Error(code::bus_in_use(fmt::format("The files in {} keep changing.", printable(directory.string())),
                               "Try again when the broker is less busy, or use a backup."));
}

bool Still::take(const fs::path& directory) {
  const auto before = list(directory);
  std::vector<std::pair<fs::path, File>> opened;
  for (const auto& [name, size] : before) {
    File file(::open((directory / name).c_str(), O_RDONLY | O_CLOEXEC));
    if (file.descriptor() < 0 && errno == ENOENT) return false;
    if (file.descriptor() < 0) throw_io_error("open", directory / name);
    opened.emplace_back(name, is_manifest(name) ? copy_of(file, directory / name) : std::move(file));
  }
  if (list(directory) != before) return false;

  // Only the newest write-ahead log still grows, and any beginning of it is a state that the database had.
  files_.reserve(opened.size());
  for (auto& [name, file] : opened) {
    files_.push_back(name.extension() == ".log" ? copy_of(file, directory / name) : std::move(file));
    fs::create_symlink(fmt::format("/proc/self/fd/{}", files_.back().descriptor()), path() / name);
  }
  return true;
}

}  // namespace sealbus::store
