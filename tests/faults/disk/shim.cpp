// Preloaded into the real program, it puts the files below FAULT_ROOT on a disk that can fail.
//
//   FAULT_LEDGER   Syncs are noted in this Ledger instead of being made.
//   FAULT_FORGET   Syncs of paths that end like this do nothing, as if the program left them out.
//   FAULT_DIE_AT   The program is killed as it begins this sync, counting from 1.
//   FAULT_SPACE    Writes fail with ENOSPC after this many bytes.
//   FAULT_FREE     Every disk reports this many free blocks.
#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string>

#include "ledger.hpp"

namespace {

/// Empty unless the file is on the failing disk.
std::string path_of(int descriptor) {
  const char* const root = std::getenv("FAULT_ROOT");
  std::error_code unknown;
  auto path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), unknown).string();
  return root != nullptr && path.starts_with(root) ? path : std::string();
}

int sync_on_disk(int descriptor, long call) {
  const char* const ledger = std::getenv("FAULT_LEDGER");
  const auto path = path_of(descriptor);
  if (ledger == nullptr || path.empty()) return static_cast<int>(::syscall(call, descriptor));

  static std::mutex mutex;
  static long count = 0;
  const std::scoped_lock lock(mutex);
  if (const char* const last = std::getenv("FAULT_DIE_AT");
      last != nullptr && ++count == std::strtol(last, nullptr, 10))
    std::raise(SIGKILL);
  if (const char* const ending = std::getenv("FAULT_FORGET"); ending == nullptr || !path.ends_with(ending))
    sealbus::test::Ledger(ledger).note_sync(path);
  return 0;
}

/// Like a real disk, it takes the part that fits and fails the next write.
template <typename Write>
ssize_t write_on_disk(int descriptor, std::size_t size, Write write) {
  const char* const space = std::getenv("FAULT_SPACE");
  if (space == nullptr || size == 0 || path_of(descriptor).empty()) return write(size);
  static std::atomic<long> left = std::strtol(space, nullptr, 10);
  const long room = left.fetch_sub(static_cast<long>(size));
  if (room > 0) return write(std::min<std::size_t>(size, room));
  errno = ENOSPC;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

int fsync(int descriptor) { return sync_on_disk(descriptor, SYS_fsync); }
int fdatasync(int descriptor) { return sync_on_disk(descriptor, SYS_fdatasync); }

int statvfs(const char* path, struct statvfs* status) {
  const int descriptor = ::open(path, O_PATH | O_CLOEXEC);
  if (descriptor < 0) return -1;
  const int result = ::fstatvfs(descriptor, status);
  ::close(descriptor);
  if (const char* const blocks = std::getenv("FAULT_FREE"))
    status->f_bavail = std::strtol(blocks, nullptr, 10);
  return result;
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return write_on_disk(descriptor, size,
                       [&](std::size_t part) { return ::syscall(SYS_write, descriptor, bytes, part); });
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return write_on_disk(descriptor, size, [&](std::size_t part) {
    return ::syscall(SYS_pwrite64, descriptor, bytes, part, offset);
  });
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
