#include "identity/key_editor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace sealbus::identity {
namespace {

namespace fs = std::filesystem;

/// A symbolic link stays, and what it points to is replaced.
fs::path target_of(const fs::path& path) {
  std::error_code missing;
  auto target = fs::canonical(path, missing);
  return missing ? path : target;
}

fs::path staged_beside(fs::path path) { return path += ".next"; }

struct statx status_of(const fs::path& path) {
  struct statx status {};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS, &status) != 0) throw_io_error("read", path);
  return status;
}

std::string_view why_fixed(const fs::path& path, const struct statx& status) {
  if ((status.stx_mode & S_IWUSR) == 0) return "it is read-only";
  if (::geteuid() != 0 && status.stx_uid != ::geteuid()) return "it belongs to another user";
  if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) return "it is mounted by itself";
  return ::access(path.parent_path().c_str(), W_OK) != 0 ? "its folder is read-only" : "";
}

}  // namespace

std::optional<KeyEditor> KeyEditor::try_open(const fs::path& path) {
  auto target = target_of(path);
  File lock(::open(target.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat opened {};
  if (lock.descriptor() < 0 || ::fstat(lock.descriptor(), &opened) != 0) throw_io_error("read", path);
  if (const auto why = why_fixed(target, status_of(target)); !why.empty()) {
    throw Error(
        code::invalid_key_file(fmt::format("Cannot replace {}: {}.", printable(path.string()), why),
                               "Keep the key file in a folder that its user can write, with mode 0600."));
  }
  if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_io_error("lock", path);
    return std::nullopt;
  }
  if (status_of(target).stx_ino != opened.st_ino) return std::nullopt;
  return KeyEditor(std::move(target), std::move(lock));
}

KeyEditor KeyEditor::open(const fs::path& path) {
  constexpr std::chrono::milliseconds pause(10);
  for (Duration waited{}; waited < std::chrono::minutes(1); waited += pause) {
    if (auto editor = try_open(path)) return std::move(*editor);
    std::this_thread::sleep_for(pause);
  }
  throw Error(code::io_failed(fmt::format("Another process keeps {} locked.", printable(path.string())),
                              "Stop the client that uses it, and try again."));
}

bool KeyEditor::has_staged(const fs::path& path) {
  return ::access(staged_beside(target_of(path)).c_str(), F_OK) == 0;
}

std::optional<KeyFile> KeyEditor::staged() const {
  if (!has_staged(path_)) return std::nullopt;
  auto next = load_key_file(staged_beside(path_));
  const auto now = load();
  return next.name == now.name && next.bus.id == now.bus.id ? std::optional(std::move(next)) : std::nullopt;
}

void KeyEditor::write(const KeyFile& file, const fs::path& to) const {
  const auto partial = fs::path(path_) += ".partial";
  const auto status = status_of(path_);
  ::unlink(partial.c_str());
  save_key_file(partial, file);
  // A group that cannot be kept must not pass its access on to another.
  if (::chown(partial.c_str(), status.stx_uid, status.stx_gid) == 0)
    ::chmod(partial.c_str(), status.stx_mode & 0640);
  replace_file(partial, to);
}

void KeyEditor::stage(const KeyFile& next) const { write(next, staged_beside(path_)); }
void KeyEditor::discard() const { ::unlink(staged_beside(path_).c_str()); }
void KeyEditor::commit() const { replace_file(staged_beside(path_), path_); }
void KeyEditor::replace(const KeyFile& file) const { write(file, path_); }

bool KeyEditor::pin(const BusCard& card) const {
  auto file = load();
  if (!file.bus.learn(card.successions)) return false;
  replace(file);
  return true;
}

}  // namespace sealbus::identity
