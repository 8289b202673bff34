#include "broker/snapshots.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/codes.hpp"
#include "base/text.hpp"

namespace sealbus::broker {
namespace {

namespace fs = std::filesystem;

/// A backup opens a snapshot's files and removes it at once, so an old one has been abandoned.
void remove_abandoned(const fs::path& snapshots) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::minutes(1);
  for (const auto& snapshot : fs::directory_iterator(snapshots)) {
    std::error_code gone;
    if (snapshot.last_write_time(gone) < long_ago && !gone) fs::remove_all(snapshot, gone);
  }
}

}  // namespace

std::string take_snapshot(store::Database& database, const fs::path& data, Id order) {
  const auto folder = snapshots_in(data) / to_string(order);
  fs::create_directory(snapshots_in(data));
  remove_abandoned(snapshots_in(data));
  // The order may have been sent again.
  fs::remove_all(folder);
  database.link_into(folder);
  return nlohmann::json{{"id", to_string(order)}}.dump();
}

void refuse_backup(const BusDirectory& bus) {
  if (!fs::exists(backup_list_of(bus))) return;
  throw Error(code::bad_backup(
      fmt::format("{} is a backup, which cannot be used in place.", printable(bus.data().string())),
      "Run `sealbus restore DIR` in another bus directory."));
}

}  // namespace sealbus::broker
