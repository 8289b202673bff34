#include "cli/recall_text.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

using nlohmann::json;

constexpr std::size_t shown_bytes = 64;

std::string text(const json& object, const char* name) { return object.value(name, ""); }

std::string arguments_of(const json& command) {
  auto arguments = text(command, "payload");
  if (arguments.size() <= shown_bytes) return arguments;
  arguments.resize(shown_bytes);
  while (!is_utf8(arguments)) arguments.pop_back();
  return arguments + "…";
}

void print_section(const json& radius, const char* list, std::string_view title, Row heading,
                   const std::function<Row(const json&)>& row_of) {
  if (radius.at(list).empty()) return;
  print(fmt::format("\n{}:", title));
  std::vector<Row> rows = {std::move(heading)};
  for (const auto& item : radius.at(list)) rows.push_back(row_of(item));
  print_table(rows);
  const auto more = radius.at("counts").at(list).get<std::size_t>() - radius.at(list).size();
  if (more > 0) print(fmt::format("and {} more: raise --limit to list them.", more));
}

void print_advice(const json& radius) {
  const bool is_key = radius.at("what") == "key";
  if (radius.at("state") == "dry_run") {
    return print(is_key ? "\nWithout --dry-run, this also revokes the key."
                        : "\nRun it without --dry-run to recall.");
  }
  if (radius.at("state") == "lifted") return;
  print("");
  if (is_key) {
    print(fmt::format("The key is revoked. Give the agent a new one with `sealbus key rotate {}`.",
                      text(radius, "agent")));
  }
  if (!radius.at("stores").empty())
    print("Repair what is in those stores, then run `sealbus store clear STORE`.");
  print(fmt::format(
      "Reset the exposed agents with `sealbus recall recover`, or undo this with `sealbus recall lift {}`.",
      text(radius, "recall")));
}

}  // namespace

std::string recalled_input(const json& recall) {
  const auto what = text(recall, "what");
  if (what == "message") return "message " + text(recall, "message");
  if (what == "key") {
    return fmt::format("all that key {} of {} signed since {}", text(recall, "key"), text(recall, "agent"),
                       text(recall, "since"));
  }
  return fmt::format("the {} {}", what, printable(text(recall, "source")));
}

std::string summarise_radius(const json& radius) {
  const bool is_dry = radius.at("state") == "dry_run";
  const auto count = [&](const char* name) { return radius.at("counts").at(name).get<std::size_t>(); };
  auto lines = is_dry ? fmt::format("Dry run for {}. Nothing has changed.", recalled_input(radius))
                      : fmt::format("Recall {} of {} is {}.", text(radius, "recall"), recalled_input(radius),
                                    text(radius, "state"));
  if (radius.contains("window")) {
    lines += fmt::format("\n  window    {} to {}", text(radius["window"], "from"),
                         text(radius["window"], "until"));
  }
  return lines + fmt::format(
                     "\n  reached   messages: {}, agents: {}, sessions: {}, store keys: {}"
                     "\n  commands  ran: {} (breaches: {}), {}: {}, denied: {}",
                     count("messages"), count("agents"), count("sessions"), count("stores"),
                     count("executed"), count("breaches"), is_dry ? "to cancel" : "cancelled",
                     count("cancelled"), count("denied"));
}

std::string summarise_recovery(const json& recovery) {
  return fmt::format("Agents reset and cleared: {}. Still tainted: {}.", recovery.at("recovered").size(),
                     recovery.at("remaining").size());
}

void print_radius(const json& radius) {
  print(summarise_radius(radius));
  print_section(radius, "executed", "Commands that already ran",
                {"ID", "TIME", "SENDER", "TOOL", "OUTCOME", "ARGUMENTS"}, [](const json& command) -> Row {
                  return {text(command, "id"),
                          text(command, "time"),
                          text(command, "sender"),
                          text(command, "tool"),
                          text(command, "outcome") + (command.at("breach") ? ", BREACH" : ""),
                          arguments_of(command)};
                });
  print_section(
      radius, "cancelled", radius.at("state") == "dry_run" ? "Commands to cancel" : "Cancelled commands",
      {"ID", "SENDER", "TOOL", "ARGUMENTS"}, [](const json& command) -> Row {
        return {text(command, "id"), text(command, "sender"), text(command, "tool"), arguments_of(command)};
      });
  print_section(radius, "stores", "Stores", {"STORE", "KEY", "COMMAND"}, [](const json& stored) -> Row {
    const auto key = text(stored, "key");
    return {text(stored, "store"), key.empty() ? "(whole store)" : key, text(stored, "command")};
  });
  print_section(radius, "agents", "Agents", {"NAME", "ROLE", "READ", "SENT", "EXPOSED"},
                [](const json& agent) -> Row {
                  return {text(agent, "name"), text(agent, "role"), agent.at("read").dump(),
                          agent.at("sent").dump(), agent.at("exposed") ? "yes" : "no"};
                });
  print_advice(radius);
}

}  // namespace sealbus::cli
