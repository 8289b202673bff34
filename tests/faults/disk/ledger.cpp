#include "ledger.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

namespace sealbus::test {
namespace {

namespace fs = std::filesystem;

/// The same under any name. Empty for what has just been removed.
std::string identity_of(const fs::path& path) {
  struct statx status {};
  if (::statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE | STATX_INO | STATX_BTIME, &status) != 0) return {};
  return (S_ISDIR(status.stx_mode) ? "d" : "f") + std::to_string(status.stx_ino) + '-' +
         std::to_string(status.stx_btime.tv_sec) + '-' + std::to_string(status.stx_btime.tv_nsec);
}

/// The process may be killed at any point.
void write_whole(const fs::path& path, const std::string& text) {
  const auto next = fs::path(path) += ".new";
  std::ofstream(next) << text;
  fs::rename(next, path);
}

}  // namespace

void Ledger::note_sync(const fs::path& path) const {
  const auto identity = identity_of(path);
  if (identity.empty()) return;
  if (identity.front() == 'f') {
    std::error_code removed;
    const std::uint64_t size = fs::file_size(path, removed);
    const int note = ::open((folder_ / identity).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (!removed && ::pwrite(note, &size, sizeof size, 0) < 0) std::abort();
    ::close(note);
    return;
  }
  std::string names;
  for (const auto& entry : fs::directory_iterator(path)) {
    const auto child = identity_of(entry);
    if (child.empty()) continue;
    // The link keeps the bytes of a file whose removal is not synced.
    std::error_code known_or_a_folder;
    fs::create_hard_link(entry, folder_ / (child + ".bytes"), known_or_a_folder);
    names.append(child).append(" ").append(entry.path().filename().string()) += '\n';
  }
  write_whole(folder_ / identity, names);
}

void Ledger::start(const fs::path& root) const {
  fs::remove_all(folder_);
  fs::create_directory(folder_);
  note_sync(root);
  for (const auto& entry : fs::recursive_directory_iterator(root)) note_sync(entry);
}

void Ledger::cut_power(const fs::path& root, std::mt19937* chance) const {
  for (const auto& entry : fs::directory_iterator(root)) fs::remove_all(entry);
  recall_folder(identity_of(root), root, chance);
  start(root);
}

void Ledger::recall_folder(const std::string& identity, const fs::path& to, std::mt19937* chance) const {
  fs::create_directory(to);
  std::ifstream names(folder_ / identity);
  for (std::string child, name; names >> child >> name;)
    child.front() == 'd' ? recall_folder(child, to / name, chance) : recall_file(child, to / name, chance);
}

void Ledger::recall_file(const std::string& identity, const fs::path& to, std::mt19937* chance) const {
  std::error_code removed_meanwhile;
  fs::create_hard_link(folder_ / (identity + ".bytes"), to, removed_meanwhile);
  if (removed_meanwhile) return;
  std::uint64_t synced = 0;
  std::ifstream(folder_ / identity).read(reinterpret_cast<char*>(&synced), sizeof synced);
  const auto written = fs::file_size(to);
  if (written <= synced) return;

  const auto between = [&](std::uint64_t least) {
    return chance != nullptr ? least + (*chance)() % (written - least + 1) : least;
  };
  const auto kept = between(synced);
  fs::resize_file(to, kept);
  // The size may have reached the disk before the bytes did.
  fs::resize_file(to, between(kept));
}

}  // namespace sealbus::test
