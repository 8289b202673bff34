#include "sealbus/command.hpp"

#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace sealbus {
namespace {

[[noreturn]] void fail(std::string_view action, int error) {
  throw Error(
      code::io_failed(fmt::format("Cannot {}: {}.", action, std::generic_category().message(error)),
                      "Check that the file and its folder exist and that the executor may use them."));
}

/// The way to one path argument: from its outermost root, through each tighter one, to the path.
class Route {
 public:
  Route(const std::vector<PathGrant>& grants, std::string_view argument) {
    for (const auto& grant : grants) {
      if (grant.argument != argument) continue;
      if (roots_.empty()) grant_ = &grant;
      roots_.push_back(normalise_path(grant.root));
    }
    if (roots_.empty()) {
      throw Error(
          code::invalid_input(fmt::format("The command has no path argument '{}'.", printable(argument)),
                              "Give the argument an `under` rule in the policy."));
    }
    std::ranges::sort(roots_);
    path_ = normalise_path(grant_->path);
    const auto holds_path = [&](const std::string& root) { return path_below(root, path_).has_value(); };
    if (!path_fault(grant_->path).empty() || !std::ranges::all_of(roots_, holds_path)) refuse("lies outside");
  }

  [[nodiscard]] File open(int flags, mode_t mode) const {
    int error = 0;
    File file = walk(path_, flags, mode, error);
    if (error != 0) fail("open " + printable(grant_->path), error);
    return file;
  }

  /// Finds the longest part of the path that exists. What is missing beyond it can only be created in place.
  void check() const {
    for (std::string_view part = path_; part.size() >= roots_.front().size();
         part = part.substr(0, part.rfind('/'))) {
      const int error = probe(part, O_PATH);
      if (error == 0) return;
      if (error != ENOENT && error != ENOTDIR) fail("check " + printable(grant_->path), error);
      // The kernel stops at the first missing name, and the rest of a link's target could still climb out.
      if (probe(part, O_PATH | O_NOFOLLOW) == 0) refuse("has a dangling link, which could lead out of");
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view how) const {
    throw Error(code::path_escape(
        fmt::format("The path {} {} {}.", printable(grant_->path), how, printable(grant_->root)),
        "Name a file in that folder. Links there must be relative and stay inside it."));
  }

  [[noreturn]] void refuse_alias() const {
    throw Error(code::path_escape(
        fmt::format("The path {} has a symbolic link below {}. It is a store's key, and taint that is kept "
                    "under one name would be missed under another.",
                    printable(grant_->path), printable(roots_.front())),
        "Name the file by its real path."));
  }

  [[nodiscard]] int probe(std::string_view path, int flags) const {
    int error = 0;
    const File file = walk(path, flags, 0, error);
    return error;
  }

  File walk(std::string_view path, int flags, mode_t mode, int& error) const {
    std::optional<File> folder;
    std::string_view reached = "/";
    for (const auto& root : roots_) {
      if (root.size() >= path.size()) break;
      if (root == reached) continue;
      File next = step(folder, reached, root, O_PATH | O_DIRECTORY, 0, error);
      if (error != 0) return next;
      folder.emplace(std::move(next));
      reached = root;
    }
    return step(folder, reached, path, flags, mode, error);
  }

  /// The first step leads to the policy's own root, which the operator may have made a link.
  File step(const std::optional<File>& folder, std::string_view from, std::string_view to, int flags,
            mode_t mode, int& error) const {
    const std::string name(folder ? to.substr(from.size() + 1) : to);
    const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC),
                 .mode = creates ? mode : 0,
                 .resolve = RESOLVE_NO_MAGICLINKS};
    if (folder) how.resolve |= RESOLVE_BENEATH;
    const bool bans_links = grant_->is_store_key && to.size() > roots_.front().size();
    if (bans_links) how.resolve |= RESOLVE_NO_SYMLINKS;
    // EAGAIN means that a rename raced with the walk.
    for (int attempt = 0; attempt < 64; ++attempt) {
      const auto opened =
          syscall(SYS_openat2, folder ? folder->descriptor() : AT_FDCWD, name.c_str(), &how, sizeof how);
      error = opened < 0 ? errno : 0;
      if (error == 0) return File(static_cast<int>(opened));
      if (error != EAGAIN && error != EINTR) break;
    }
    if (error == ELOOP && bans_links) refuse_alias();
    if (error == EXDEV || error == ELOOP) refuse("has a link that does not stay beneath");
    return File(-1);
  }

  const PathGrant* grant_ = nullptr;
  std::vector<std::string> roots_;
  std::string path_;
};

}  // namespace

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::string File::read() const {
  std::string bytes;
  std::array<char, 16 * limits::kib> chunk{};
  while (const auto count = TEMP_FAILURE_RETRY(::read(descriptor_, chunk.data(), chunk.size()))) {
    if (count < 0) fail("read the file", errno);
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail("write the file", errno);
    bytes.remove_prefix(count);
  }
}

File Command::open(std::string_view argument, int flags, mode_t mode) const {
  return Route(paths, argument).open(flags, mode);
}

void Command::check_paths() const {
  TextMap<std::vector<PathGrant>> by_value;
  for (const auto& grant : paths) by_value[grant.argument + '\0' + grant.path].push_back(grant);
  for (const auto& [value, grants] : by_value) Route(grants, grants.front().argument).check();
}

}  // namespace sealbus
