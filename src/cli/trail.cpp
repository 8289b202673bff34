#include "admin/trail_reader.hpp"
#include "audit/trail/period.hpp"
#include "base/clock.hpp"
#include "base/codes.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/stop_signal.hpp"
#include "cli/trail_text.hpp"

namespace sealbus::cli {
namespace {

constexpr Duration summary_patience = std::chrono::hours(1);

Format format_of(const Invocation& given) {
  const auto name = given.has("--format") ? given.text("--format") : (wants_json() ? "jsonl" : "table");
  const bool is_json = name == "jsonl" || name == "json";
  if (!is_json && name != "table" && name != "csv") given.expected("--format", "table, jsonl or csv");
  if (wants_json() && !is_json) given.expected("--format", "jsonl, or left out, with --json");
  set_json(is_json);
  return is_json ? Format::jsonl : (name == "csv" ? Format::csv : Format::table);
}

nlohmann::json query_of(const Invocation& given) {
  auto query = nlohmann::json::object();
  const Time now = wall_clock();
  for (const std::string name : {"since", "until", "compare"}) {
    const auto option = "--" + name;
    if (!given.has(option)) continue;
    const auto time = audit::parse_moment(given.text(option), now);
    if (!time)
      given.expected(option,
                     "a time such as 2027-01-31, 2027-01-31T14:05Z or now, or how long ago, such as 90m");
    query[name + "_ms"] = raw(*time);
  }
  if (given.has("--since") && given.has("--until") && query["since_ms"] >= query["until_ms"])
    given.expected("--until", "a time after that of --since");
  for (const std::string name : {"agent", "key", "tool", "source", "verdict"}) {
    if (given.has("--" + name)) query[name + 's'] = given.texts("--" + name);
  }
  if (given.has("--session")) query["session"] = to_string(given.id("--session"));
  return query;
}

void print_pages(admin::TrailReader& reader, Format format, std::uint64_t limit,
                 const std::stop_token& stop) {
  // Only after the first answer, so that a refused query prints nothing but its error.
  auto rows = reader.next(stop);
  print_trail_heading(format);
  if (stop.stop_possible()) note("Following the audit trail");
  for (; rows; rows = reader.next(stop)) {
    for (const auto& row : *rows) {
      print_trail_row(format, row);
      if (--limit == 0) return;
    }
    flush();
  }
}

Exit list(const Invocation& given) {
  const auto format = format_of(given);
  const bool follows = given.has("--follow");
  if (follows && given.has("--until")) given.expected("--until", "no end with --follow");
  const auto limit = given.has("--limit") ? given.number("--limit", 1) : UINT64_MAX;
  auto query = query_of(given);
  query.update({{"all", given.has("--all")}, {"full", given.has("--full")}});
  if (follows && !given.has("--since")) query["from_end"] = true;

  std::optional<StopSignal> stop;
  if (follows) stop.emplace();
  auto admin = follows ? given.live_admin() : given.admin();
  admin::TrailReader reader(admin, std::move(query), follows);
  try {
    print_pages(reader, format, limit, stop ? stop->token() : std::stop_token());
  } catch (const Error& error) {
    if (code::cancelled != error.code()) throw;
  }
  return Exit::done;
}

Exit summary(const Invocation& given) {
  const auto format = format_of(given);
  const auto query = query_of(given);
  print_summary(format, given.admin().ask("audit.summary", query, summary_patience));
  return Exit::done;
}

Menu add_filters(Menu command, const std::string& by_default) {
  return command
      .option("--since", "TIME",
              "A time such as 2027-01-31T14:05Z, or how long ago, such as 1h; else " + by_default)
      .option("--until", "TIME", "The end of the period, in the same forms")
      .repeated("--agent", "NAME", "What it did, and what was done to it")
      .repeated("--key", "ID", "What this key signed")
      .repeated("--tool", "TOOL", "Its commands, and decisions on them")
      .option("--session", "ID", "The session and those within it")
      .repeated("--source", "URI", "What stems from a URI, a prefix that ends in *, or a domain")
      .repeated("--verdict", "VERDICT", "allowed, denied, held, observed or joined")
      .option("--format", "FORMAT", "table, jsonl or csv");
}

}  // namespace

void declare_trail(Menu menu) {
  auto audit = menu.group("audit", "Search the log, and check that it is whole");
  add_filters(audit.command("list", "List commands, denials, refusals and acts, oldest first", list),
              "the start")
      .flag("--all", "Also list allowed messages, results and queries")
      .flag("--full", "Do not cut long arguments and payloads short")
      .flag("--follow", "Keep running, and show new rows as they come; from now unless --since")
      .option("--limit", "N", "Stop after so many rows");
  add_filters(audit.command("summary", "Count each agent's calls, denials, approvals and resources", summary),
              "24h")
      .option("--compare", "TIME", "The start of the period to compare with; else the one just before");
}

}  // namespace sealbus::cli
