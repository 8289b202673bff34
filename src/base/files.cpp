#include "base/files.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "sealbus/command.hpp"

namespace sealbus {

void sync_folder_of(const std::filesystem::path& path) {
  const auto folder = std::filesystem::absolute(path).parent_path();
  const File opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::fsync(opened.descriptor()) != 0) throw_io_error("sync", folder);
}

void throw_io_error(std::string_view action, const std::filesystem::path& path) {
  const std::string_view cause = std::strerror(errno);
  throw Error(code::io_failed(fmt::format("Cannot {} {}: {}.", action, printable(path.string()), cause),
                              "Check the path, its permissions and the free disk space."));
}

void create_file(const std::filesystem::path& path, std::string_view content, mode_t mode) {
  const File file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.descriptor() < 0 && errno == EEXIST) {
    throw Error(code::already_exists(fmt::format("{} already exists.", printable(path.string())),
                                     "Choose another name, or move that file away."));
  }
  if (file.descriptor() < 0) throw_io_error("create", path);
  file.write(content);
  if (::fsync(file.descriptor()) != 0) throw_io_error("sync", path);
  sync_folder_of(path);
}

void replace_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) throw_io_error("replace", to);
  sync_folder_of(to);
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sealbus
