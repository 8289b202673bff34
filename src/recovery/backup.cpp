#include "recovery/backup.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "admin/operator.hpp"
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "broker/snapshots.hpp"
#include "cluster/transfer.hpp"
#include "recovery/files.hpp"
#include "state/log.hpp"
#include "store/still.hpp"

namespace sealbus::recovery {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int list_format = 1;
constexpr Duration snapshot_patience = std::chrono::minutes(10);

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw Error(code::bad_backup(fmt::format("{} {}.", printable(path.string()), problem),
                               "Use another backup. Nothing has been changed."));
}

struct Frozen {
  fs::path path;
  File file;
  /// Segments go on growing.
  std::uint64_t size;
};

/// Holds the snapshot's files open and removes their names, so that no crash leaves them filling the disk.
std::vector<Frozen> freeze(const BusDirectory& bus, admin::Operator& admin) {
  const std::string id = admin.ask(broker::snapshot_verb, json::object(), snapshot_patience).at("id");
  const auto snapshot = broker::snapshots_in(bus.data()) / to_string(parse_id(id).value());
  raise_descriptor_limit();
  const auto paths = files_in(snapshot);
  std::vector<Frozen> frozen;
  frozen.reserve(paths.size());
  for (const auto& path : paths) {
    auto file = open_regular(snapshot / path);
    const auto size = size_of(file);
    frozen.push_back({path, std::move(file), size});
  }
  fs::remove_all(snapshot);
  return frozen;
}

/// Erasure waits for as long as the result is open.
File hold_data(const BusDirectory& bus) {
  if (::access(bus.data().c_str(), R_OK | W_OK | X_OK) != 0) {
    throw Error(code::io_failed(fmt::format("A backup needs access to {}.", printable(bus.data().string())),
                                "Run it on the broker's host, as the broker's user or as root."));
  }
  return store::hold_segments(bus.data() / "db");
}

void claim(const fs::path& folder) {
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw_io_error("create", folder);
  if (!fs::is_directory(folder) || !fs::is_empty(folder)) {
    throw Error(code::already_exists(fmt::format("{} is not an empty folder.", printable(folder.string())),
                                     "Name a new folder for each backup."));
  }
  fs::permissions(folder, fs::perms::owner_all);
  sync_folder_of(fs::canonical(folder));
}

/// Returns the last entry's id.
Id check_database(const fs::path& directory) {
  store::Database database(directory);
  database.read_through();
  return Id{raw(state::Log(*database.snapshot()).next()) - state::ids_per_entry};
}

std::vector<Backup::Item> list_files(const fs::path& folder) {
  std::vector<Backup::Item> items;
  for (const auto& path : files_in(folder)) {
    const auto file = open_regular(folder / path);
    const auto size = size_of(file);
    items.push_back({path, size, read_through(file, size)});
  }
  return items;
}

std::string to_text(const Backup& backup) {
  auto files = json::array();
  for (const auto& item : backup.files)
    files.push_back({{"path", item.path.string()}, {"size", item.size}, {"blake2b", item.checksum}});
  return json{{"format", list_format},
              {"bus", backup.bus},
              {"time_ms", raw(backup.time)},
              {"last_id", to_string(backup.last_id)},
              {"files", std::move(files)}}
      .dump(2);
}

/// `copy` has the database, and lies inside `folder`.
Backup complete(Backup backup, const BusDirectory& bus, const BusDirectory& copy, const fs::path& folder) {
  backup.last_id = check_database(copy.data() / "db");
  fs::create_directory(copy.keys());
  create_file(copy.policy_file(), bus.read_policy(), 0600);
  create_file(copy.card_file(), read_file(bus.card_file(), limits::key_file_bytes), 0600);
  backup.files = list_files(copy.root);
  create_file(broker::backup_list_of(copy), to_text(backup), 0600);
  seal(copy.root);

  // The data comes last: without it, nothing takes the folder for a backup.
  for (const auto& part : {copy.policy_file(), copy.keys(), copy.data()})
    replace_file(part, folder / part.filename());
  return backup;
}

}  // namespace

std::uint64_t Backup::bytes() const {
  std::uint64_t total = 0;
  for (const auto& item : files) total += item.size;
  return total;
}

Backup Backup::load(const fs::path& folder) {
  const auto path = broker::backup_list_of({folder});
  if (!fs::exists(path)) refuse(folder, "is not a finished backup: it has no data/BACKUP");
  try {
    const auto list = json::parse(read_file(path, limits::report_bytes));
    if (list.at("format") != list_format) {
      throw Error(code::unsupported_version(
          fmt::format("{} is from a newer Sealbus.", printable(folder.string())), "Upgrade Sealbus."));
    }
    Backup backup{list.at("bus"), time_at(list.at("time_ms")),
                  parse_id(list.at("last_id").get<std::string>()).value_or(Id::none)};
    for (const auto& item : list.at("files")) {
      const fs::path name = item.at("path").get<std::string>();
      if (name.is_absolute() || std::find(name.begin(), name.end(), "..") != name.end())
        refuse(path, "names a file outside the backup");
      backup.files.push_back({name, item.at("size"), item.at("blake2b")});
    }
    return backup;
  } catch (const json::exception&) {
    refuse(path, "is damaged");
  }
}

Backup back_up(const BusDirectory& bus, std::unique_ptr<admin::Operator> admin, const fs::path& folder) {
  const auto hold = hold_data(bus);
  claim(folder);
  const Backup backup{identity::to_hex(identity::load_bus_card(bus.card_file()).id), wall_clock()};
  const auto frozen = freeze(bus, *admin);
  admin.reset();
  std::uint64_t bytes = 0;
  for (const auto& file : frozen) bytes += file.size;
  require_room(folder, bytes);

  const WorkFolder partial(folder / "partial");
  const BusDirectory copy{partial.path()};
  for (const auto& [path, file, size] : frozen) read_through(file, size, copy.data() / "db" / path);
  return complete(backup, bus, copy, folder);
}

Backup back_up(const BusDirectory& bus, const policy::Cluster& cluster, const fs::path& folder) {
  const Backup backup{identity::to_hex(identity::load_bus_card(bus.card_file()).id), wall_clock()};
  cluster::Transfer shared(cluster, backup.bus, "sealbus backup");
  claim(folder);
  require_room(folder, 0);
  const WorkFolder partial(folder / "partial");
  const BusDirectory copy{partial.path()};
  shared.download_or_throw(copy.data() / "db");
  return complete(backup, bus, copy, folder);
}

void check_files(const fs::path& folder, const Backup& backup, const fs::path& copy) {
  for (const auto& [path, size, checksum] : backup.files) {
    if (!fs::exists(folder / path)) refuse(folder / path, "is missing");
    const auto file = open_regular(folder / path);
    if (size_of(file) != size || read_through(file, size, copy.empty() ? copy : copy / path) != checksum)
      refuse(folder / path, "does not match its checksum");
  }
}

}  // namespace sealbus::recovery
