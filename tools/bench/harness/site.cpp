#include "harness/site.hpp"

#include <linux/magic.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.hpp"
#include "harness/process.hpp"
#include "sealbus/command.hpp"

namespace sealbus::bench {
namespace {

namespace fs = std::filesystem;

struct LoopbackSocket {
  explicit LoopbackSocket(std::uint16_t port) : address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}} {}
  sockaddr* name() { return reinterpret_cast<sockaddr*>(&address); }

  File file{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address;
  socklen_t length = sizeof address;
};

std::uint16_t free_port() {
  LoopbackSocket probe(0);
  if (::bind(probe.file.descriptor(), probe.name(), probe.length) != 0 ||
      ::getsockname(probe.file.descriptor(), probe.name(), &probe.length) != 0) {
    fail("There is no free port on 127.0.0.1.");
  }
  return ntohs(probe.address.sin_port);
}

fs::path fresh_folder(const fs::path& parent) {
  struct statfs disk {};
  if (::statfs(parent.c_str(), &disk) != 0) throw_io_error("use", parent);
  if (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC) {
    fail("{} is in memory. Name a folder on a real disk with --data.", parent.string());
  }
  std::string name = fs::absolute(parent) / "bench-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw_io_error("create a folder in", parent);
  return name;
}

}  // namespace

Site::Site(const fs::path& parent) : port_(free_port()), folder_(fresh_folder(parent)) {}

Site::~Site() {
  const File folder(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::error_code error;
  fs::remove_all(folder_, error);
  if (error) fmt::print(stderr, "Cannot remove {}: {}.\n", folder_.string(), error.message());
  // Or the next system's first syncs would pay for this one's writes.
  ::syncfs(folder.descriptor());
}

void Site::await_listener() const {
  await("the server to listen", [this] {
    LoopbackSocket probe(port_);
    return ::connect(probe.file.descriptor(), probe.name(), probe.length) == 0;
  });
}

std::uint64_t disk_usage(const fs::path& folder) {
  std::uint64_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    struct stat file {};
    // A compaction may remove a file at any moment.
    if (::stat(entry.path().c_str(), &file) == 0) bytes += file.st_size;
  }
  return bytes;
}

}  // namespace sealbus::bench
