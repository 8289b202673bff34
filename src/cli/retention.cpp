#include <fmt/format.h>

#include <thread>

#include "admin/operator.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "recovery/staging.hpp"

namespace sealbus::cli {
namespace {

using namespace std::chrono_literals;

/// Each question is logged, so they grow rarer.
bool await_purge(admin::Operator& admin, Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (Duration pause = 50ms; admin.ask("retention").at("erasing");
       pause = std::min<Duration>(2 * pause, 5s)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

Exit erase(const Invocation& given) {
  const auto id = to_string(given.id("ID"));
  const auto timeout = given.duration("--timeout");
  auto admin = given.admin();
  const auto answer = admin.ask("erase", {{"id", id}});
  const std::vector<std::string> lapsed = answer.at("lapsed");
  const std::vector<std::string> readers = answer.at("read_by");
  const bool is_gone = await_purge(admin, timeout);

  auto text =
      fmt::format("Erased the payload of {}. {}", id,
                  is_gone ? "Its bytes have left the database."
                          : "Its bytes are still on disk, and will leave when a broker runs and no report, "
                            "backup or verification holds them.");
  std::vector<std::string> copies;
  for (const auto& folder : recovery::replaced_databases(given.bus())) {
    text += fmt::format("\nIt may also be in {}, from before a restore or salvage. Delete that folder.",
                        copies.emplace_back(printable(folder.string())));
  }
  for (const auto& queue : lapsed) text += fmt::format("\nIt will not be delivered to {}.", queue);
  if (!readers.empty()) {
    text += fmt::format("\nIt was handed to {}. `sealbus trace {} --down` shows what may repeat it.",
                        listed(readers), id);
  }
  print_either({{"id", id},
                {"erased", true},
                {"on_disk", !is_gone},
                {"copies", copies},
                {"lapsed", lapsed},
                {"read_by", readers}},
               text);
  return is_gone ? Exit::done : Exit::timed_out;
}

Exit show_retention(const Invocation& given) {
  const auto answer = given.admin().ask("retention");
  if (wants_json()) {
    print(answer.dump());
    return Exit::done;
  }
  const auto from = [&](const char* first, const char* bytes) {
    return fmt::format("from {}, {:.1f} MiB", answer.at(first).get<std::string>(),
                       answer.at(bytes).get<double>() / (1024 * 1024));
  };
  std::vector<Row> rows = {{"retention", answer.at("configured") ? "on" : "off: nothing expires"},
                           {"lineage", from("first_entry", "lineage_bytes")},
                           {"payloads", from("first_payload", "payload_bytes")},
                           {"lapsed", answer.at("lapsed").dump() + " undelivered messages"}};
  if (answer.contains("waits_for")) rows.push_back({"waits for", answer.at("waits_for")});
  if (answer.at("erasing")) rows.push_back({"erasing", "erased bytes have yet to leave the disk"});
  print_table(rows);
  return Exit::done;
}

}  // namespace

void declare_retention(Menu menu) {
  menu.command("erase", "Remove one message's payload from the disk, on the record", erase)
      .argument("ID", "The message")
      .option("--timeout", "DURATION", "How long to wait for its bytes to leave the disk", "10m");
  menu.command("retention", "Show how far the log reaches back, and what keeps it from shrinking",
               show_retention);
}

}  // namespace sealbus::cli
