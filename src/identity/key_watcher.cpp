#include "identity/key_watcher.hpp"

#include <sys/stat.h>

#include <utility>

#include "sealbus/error.hpp"

namespace sealbus::identity {

KeyWatcher::KeyWatcher(const std::filesystem::path& path)
    : path_(std::filesystem::current_path() / path), stamp_(stamp()), file_(load_key_file(path)) {}

KeyWatcher::KeyWatcher(KeyFile fixed) : stamp_(stamp()), file_(std::move(fixed)) {}

KeyWatcher::Stamp KeyWatcher::stamp() const {
  struct stat status {};
  ::stat(path_.c_str(), &status);
  return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

bool KeyWatcher::refresh() {
  if (const auto now = stamp(); std::exchange(stamp_, now) == now) return false;
  try {
    auto fresh = load_key_file(path_);
    const bool is_same_agent = fresh.name == file_.name && fresh.bus.id == file_.bus.id;
    if (!is_same_agent || (fresh.key.id() == file_.key.id() && fresh.bus.addresses == file_.bus.addresses &&
                           fresh.bus.successions == file_.bus.successions))
      return false;
    file_ = std::move(fresh);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sealbus::identity
