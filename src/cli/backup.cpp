#include "recovery/backup.hpp"

#include <fmt/format.h>

#include "admin/operator.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "recovery/restore.hpp"
#include "recovery/salvage.hpp"

namespace sealbus::cli {
namespace {

using recovery::Rewind;

/// Past this many, a list is for --json.
constexpr std::size_t most_listed = 20;

std::filesystem::path folder_of(const Invocation& given) {
  if (given.text("DIR").empty()) given.expected("DIR", "a folder");
  return given.text("DIR");
}

void print_backup(const recovery::Backup& backup, const std::filesystem::path& folder, std::string_view end) {
  print_either({{"backup", printable(folder.string())},
                {"bus", backup.bus},
                {"time", format_time(backup.time)},
                {"last_id", to_string(backup.last_id)},
                {"files", backup.files.size()},
                {"bytes", backup.bytes()}},
               fmt::format("{} holds the bus up to id {}, as of {}: {} bytes in {} files.\n{}",
                           printable(folder.string()), raw(backup.last_id), format_time(backup.time),
                           backup.bytes(), backup.files.size(), end));
}

Exit back_up(const Invocation& given) {
  const auto folder = folder_of(given);
  if (given.has("--check")) {
    const auto backup = recovery::Backup::load(folder);
    recovery::check_files(folder, backup);
    print_backup(backup, folder, "Every file matches its checksum.");
    return Exit::done;
  }
  const auto policy = given.bus().cluster_policy();
  // An Operator cannot be moved, as make_unique would need.
  const auto admin = [&] { return std::unique_ptr<admin::Operator>(new auto(given.admin())); };
  print_backup(policy ? recovery::back_up(given.bus(), policy->cluster.value(), folder)
                      : recovery::back_up(given.bus(), admin(), folder),
               folder,
               "It has no secrets. To restore it you also need keys/broker.key and keys/operator.key.");
  return Exit::done;
}

std::vector<std::string> unknown_commands(const Rewind& rewind) {
  std::vector<std::string> ids;
  ids.reserve(rewind.unknown_commands.size());
  for (const Id id : rewind.unknown_commands) ids.push_back(to_string(id));
  return ids;
}

Json to_json(const Rewind& rewind) {
  auto losses = Json::array();
  for (const auto& [first, end, why] : rewind.losses) {
    losses.push_back({{"first", to_string(first)},
                      {"end", end == Id::none ? Json() : Json(to_string(end))},
                      {"why", why}});
  }
  return {{"epoch", rewind.epoch},
          {"first_id", to_string(rewind.first_id)},
          {"damage", rewind.damage},
          {"lost", std::move(losses)},
          {"lost_entries", rewind.lost_entries},
          {"lost_messages", rewind.lost_messages},
          {"carried", rewind.carried},
          {"exposure_assumed", rewind.exposure_is_assumed},
          {"unknown_commands", unknown_commands(rewind)},
          {"closed_sessions", rewind.closed_sessions},
          {"replaced", rewind.replaced.empty() ? Json() : Json(printable(rewind.replaced.string()))}};
}

std::string counted(const std::map<std::string, std::uint64_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) parts.push_back(fmt::format("{} {}", count, kind));
  return listed(parts);
}

void add_rows(std::vector<Row>& rows, const std::string& title, const std::vector<std::string>& values) {
  for (std::size_t index = 0; index < std::min(values.size(), most_listed); ++index)
    rows.push_back({title, values[index]});
  if (values.size() > most_listed)
    rows.push_back({title, fmt::format("and {} more", values.size() - most_listed)});
  if (values.empty()) rows.push_back({title, "none"});
}

void print_rewind(const Rewind& rewind) {
  if (wants_json()) return print_json(to_json(rewind));
  std::vector<Row> rows{{"epoch", fmt::format("{}, from id {}", rewind.epoch, raw(rewind.first_id))}};
  if (!rewind.damage.empty()) add_rows(rows, "found", rewind.damage);
  // The one record of what was lost, so it is never cut short.
  for (const auto& [first, end, why] : rewind.losses) {
    rows.push_back({"lost ids", end == Id::none
                                    ? fmt::format("from {} on: {}", raw(first), why)
                                    : fmt::format("{} to {}: {}", raw(first), raw(end) - 1, why)});
  }
  if (rewind.losses.empty()) rows.push_back({"lost ids", "none"});
  if (!rewind.lost_entries.empty()) {
    rows.push_back(
        {"among them", fmt::format("{} messages; {}", rewind.lost_messages, counted(rewind.lost_entries))});
    rows.push_back({"carried over", counted(rewind.carried)});
  }
  add_rows(rows, "outcome unknown", unknown_commands(rewind));
  rows.push_back({"sessions closed", std::to_string(rewind.closed_sessions)});
  if (!rewind.replaced.empty()) rows.push_back({"old data kept in", rewind.replaced.string()});
  print_table(rows);
  if (rewind.exposure_is_assumed) {
    print(
        "\nWARNING: the bus does not know all that happened under the lost ids.\n"
        "- Every agent and store now has every tag. Reset what an agent remembers, then `sealbus agent "
        "clear` "
        "it.\n"
        "- A revoked key or a removed agent may work again. Check `sealbus key list`.\n"
        "- An idempotency key may be free again, so a caller's retry could run a command twice.");
  }
  print("\nCommands are paused. Start the broker, and run `sealbus resume` when they are safe to run.");
}

Exit restore(const Invocation& given) {
  print_rewind(recovery::restore(given.bus(), folder_of(given)));
  return Exit::done;
}

Exit salvage(const Invocation& given) {
  if (const auto rewind = recovery::salvage(given.bus())) {
    print_rewind(*rewind);
  } else {
    print_either({{"damage", Json::array()}}, "Every value matches its checksum. Nothing was changed.");
  }
  return Exit::done;
}

Exit resume(const Invocation& given) {
  given.admin().ask("resume");
  print_either({{"resumed", true}}, "Commands run again.");
  return Exit::done;
}

}  // namespace

void declare_backup(Menu menu) {
  menu.command("backup", "Copy the bus, without its secrets, whether or not it is serving", back_up)
      .argument("DIR", "A new or empty folder")
      .flag("--check", "Only check the backup that is in DIR");
  menu.command("restore", "Replace a stopped bus's data with a backup, and pause commands", restore)
      .argument("DIR", "The backup");
  menu.command("salvage", "Keep what can be read of a stopped bus's damaged data, and pause commands",
               salvage);
  menu.command("resume", "Let commands run again after a restore or a salvage", resume);
}

}  // namespace sealbus::cli
