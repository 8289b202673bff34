#include "recovery/staging.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "broker/snapshots.hpp"

namespace sealbus::recovery {
namespace {

namespace fs = std::filesystem;

constexpr const char* replaced_prefix = "replaced-";

fs::path file_of_brokers_user(const broker::BusDirectory& bus) {
  broker::refuse_backup(bus);
  return fs::exists(bus.data()) ? bus.data() : bus.key_file(broker_name);
}

/// What root has made, the broker's user must be able to open.
void hand_over(const fs::path& data, const fs::path& database, const fs::path& owned) {
  struct stat owner {};
  if (::geteuid() != 0 || ::stat(owned.c_str(), &owner) != 0) return;
  const auto give = [&](const fs::path& path) {
    if (::lchown(path.c_str(), owner.st_uid, owner.st_gid) != 0) throw_io_error("hand over", path);
  };
  for (const auto& entry : fs::recursive_directory_iterator(database)) give(entry);
  for (const auto& path : {database, data / "open.lock", data}) give(path);
}

}  // namespace

Staging::Staging(const broker::BusDirectory& bus)
    : bus_(bus), owned_(file_of_brokers_user(bus)), lock_(bus, false), folder_(bus.data() / "staging") {}

fs::path Staging::install(const fs::path& database, Time now) const {
  hand_over(bus_.data(), database, owned_);
  seal(database);
  sync_folder_of(bus_.data());
  if (!fs::exists(current())) {
    replace_file(database, current());
    return {};
  }
  auto stamp = format_time(now);
  std::erase_if(stamp, [](char letter) { return letter == ':' || letter == '-'; });
  auto kept = bus_.data() / (replaced_prefix + stamp);
  // The old database never has a name that a later run would clear away.
  replace_file(database, kept);
  if (::renameat2(AT_FDCWD, kept.c_str(), AT_FDCWD, current().c_str(), RENAME_EXCHANGE) != 0)
    throw_io_error("exchange", current());
  sync_folder_of(current());
  return kept;
}

std::vector<fs::path> replaced_databases(const broker::BusDirectory& bus) {
  std::vector<fs::path> folders;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(bus.data(), unreadable)) {
    if (entry.path().filename().string().starts_with(replaced_prefix)) folders.push_back(entry.path());
  }
  return folders;
}

}  // namespace sealbus::recovery
