#include "cli/alerts.hpp"

#include <fmt/format.h>

#include "admin/operator.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

using nlohmann::json;

void print_alert(const json& alert) {
  std::vector<Row> rows;
  for (const char* field : {"id", "severity", "kind", "summary", "agent", "agents", "role", "tool", "code",
                            "input", "session", "messages", "count", "first", "last", "acknowledged"}) {
    const auto& value = alert.at(field);
    if (value.empty()) continue;
    rows.push_back({field, value.is_array()    ? listed(value)
                           : value.is_string() ? value.get<std::string>()
                                               : value.dump()});
  }
  print_table(rows);
  if (!alert.at("measures").empty()) {
    print({});
    print_listing(alert.at("measures"), {"name", "seen", "usual"}, {});
  }
  print({});
  print_listing(alert.at("next"), {"command", "why"}, "There is nothing to do.");
}

json filters_of(const Invocation& given) {
  json filters{{"all", given.has("--all")}, {"limit", given.number("--limit", 1, limits::report_items)}};
  for (const std::string name : {"severity", "kind", "agent", "role"}) {
    if (given.has("--" + name)) filters[name] = given.text("--" + name);
  }
  if (given.has("--since")) filters["since"] = format_duration(given.duration("--since"));
  if (given.has("ID")) filters["id"] = to_string(given.id("ID"));
  return filters;
}

Exit acknowledge(const Invocation& given) {
  const auto ids = given.ids("--ack");
  auto admin = given.admin();
  for (const Id id : ids) {
    admin.ask("alerts.acknowledge", {{"id", to_string(id)}});
    print_either(
        {{"id", to_string(id)}, {"acknowledged", true}},
        fmt::format("Acknowledged alert {}. If it happens again, that is a new one.", to_string(id)));
  }
  return Exit::done;
}

Exit show_alerts(const Invocation& given) {
  if (given.has("--ack")) return acknowledge(given);
  const auto filters = filters_of(given);
  const auto answer = given.admin().ask("alerts.list", filters);
  const auto& alerts = answer.at("alerts");
  if (given.has("ID") && !wants_json()) {
    print_alert(alerts.at(0));
    return Exit::done;
  }
  print_listing(alerts, {"id", "severity", "kind", "count", "last", "summary"}, "There are no such alerts.");
  if (const std::size_t omitted = answer.at("omitted"); omitted > 0) {
    note(fmt::format("{} less urgent alerts are left out. Filter them, or raise --limit.", omitted));
  }
  if (!alerts.empty() && !wants_json()) {
    print(fmt::format("\n`sealbus alerts {}` says what to do about the first.",
                      alerts[0].at("id").get<std::string>()));
  }
  return Exit::done;
}

Exit pardon(const Invocation& given) {
  const auto name = given.text("NAME");
  given.admin().ask("agent.pardon", {{"name", name}});
  print_either({{"name", name}, {"pardoned", true}}, fmt::format("{} has full trust again.", name));
  return Exit::done;
}

}  // namespace

void print_trust(const json& trust) {
  auto line = fmt::format("Its trust is {} of 100.", trust.at("score").dump());
  if (const auto& full_at = trust.at("full_at"); full_at.is_string()) {
    line += fmt::format(" It recovers by {} an hour, and will be full at {}.",
                        trust.at("recovery_per_hour").dump(), full_at.get<std::string>());
  }
  print(line);
  if (trust.at("changes").empty()) return;
  print_listing(trust.at("changes"), {"time", "cause", "count", "lost", "score", "message"}, {});
}

void declare_alerts(Menu menu) {
  menu.command("alerts", "List what detection found, the most urgent first", show_alerts)
      .optional_argument("ID", "Show this alert in full, with what to do next")
      .option("--severity", "LEVEL", "At least info, low, medium, high or critical")
      .option("--kind", "KIND",
              "crossing, incident, breach, surge, rise, signals, spread, long_session or low_trust")
      .option("--agent", "NAME", "Only those that involve this agent")
      .option("--role", "ROLE", "Only those about this role or its agents")
      .option("--since", "DURATION", "Only those that last happened within this time")
      .flag("--all", "Acknowledged ones too")
      .option("--limit", "N", "The most to list", std::to_string(limits::listed_alerts))
      .repeated("--ack", "ID", "Acknowledge this alert, on the record");
  menu.group("agent")
      .command("pardon", "Restore an agent's trust, on the record", pardon)
      .argument("NAME", "The agent");
}

}  // namespace sealbus::cli
