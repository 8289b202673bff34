#include "admin/recall.hpp"

#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"
#include "cli/recall_text.hpp"

namespace sealbus::cli {
namespace {

using nlohmann::json;

constexpr std::uint64_t rows_in_text = 20;

json with_limit(const Invocation& given, json arguments) {
  if (!wants_json()) arguments["limit"] = rows_in_text;
  if (given.has("--limit")) arguments["limit"] = given.number("--limit", 1, limits::report_items);
  return arguments;
}

Exit show(const json& radius) {
  wants_json() ? print_json(radius) : print_radius(radius);
  return Exit::done;
}

json terms_of(const Invocation& given) {
  auto terms = json::object();
  if (given.has("ID")) terms["id"] = to_string(given.id("ID"));
  if (given.has("--source")) terms["source"] = given.text("--source");
  if (given.has("--match")) terms["match"] = given.text("--match");
  if (given.has("--key")) terms["key"] = given.text("--key");
  if (given.has("--since"))
    terms["since_ms"] = std::max<std::int64_t>(0, given.time("--since").time_since_epoch().count());
  for (const auto& value : terms) {
    if (value.is_string() && !is_utf8(value.get<std::string>()))
      throw Error(
          code::invalid_input("An argument is not UTF-8 text.", "Percent-encode a URL's other bytes."));
  }
  return with_limit(given, std::move(terms));
}

Exit recall(const Invocation& given) {
  const auto terms = terms_of(given);
  auto admin = given.admin();
  if (given.has("--dry-run")) return show(admin.ask("recall.preview", terms, limits::longest_duration));
  return show(admin::recall(admin, terms));
}

Exit show_recall(const Invocation& given) {
  const auto arguments = with_limit(given, {{"id", to_string(given.id("RECALL"))}});
  return show(given.admin().ask("recall.show", arguments, limits::longest_duration));
}

Exit list_recalls(const Invocation& given) {
  auto recalls = given.admin().ask("recall.list").at("recalls");
  if (!wants_json()) {
    for (auto& recall : recalls) recall["input"] = recalled_input(recall);
  }
  print_listing(recalls, {"recall", "time", "state", "input"}, "Nothing has been recalled.");
  return Exit::done;
}

/// `recall --dry-run lift ID` parses, and must not be taken for `recall lift ID`.
void refuse_dry_run(const Invocation& given) {
  if (!given.has("--dry-run")) return;
  throw Error(code::invalid_input("Only a new recall has a dry run.", "See `sealbus recall show`."));
}

Exit lift(const Invocation& given) {
  refuse_dry_run(given);
  const auto id = to_string(given.id("RECALL"));
  given.admin().ask("recall.lift", {{"id", id}});
  print_either(
      {{"recall", id}, {"state", "lifted"}},
      fmt::format("Lifted recall {}. Its tag is gone, and what it set aside will be delivered.", id));
  return Exit::done;
}

std::string_view explain(const json& state) {
  if (state == "offline") return "it is asked when it next connects";
  if (state == "no_hook") return "restart it, then run `sealbus agent clear`";
  if (state == "failed") return "its hook threw: recover again";
  return state == "resetting" ? "its hook is still running" : "it was exposed again: recover again";
}

Exit recover(const Invocation& given) {
  refuse_dry_run(given);
  auto which = json::object();
  if (given.has("RECALL")) which["id"] = to_string(given.id("RECALL"));
  const auto timeout = given.duration("--timeout");
  auto admin = given.admin();
  auto outcome = admin::recover(admin, which, timeout);
  auto& remaining = outcome.at("remaining");
  print_either(outcome, summarise_recovery(outcome));
  if (remaining.empty()) return Exit::done;
  if (!wants_json()) {
    for (auto& agent : remaining) agent["next"] = explain(agent.at("state"));
    print_listing(remaining, {"name", "role", "state", "next"}, "");
  }
  return Exit::timed_out;
}

}  // namespace

void declare_recall(Menu menu) {
  constexpr auto limit_help = "The most rows in each list. The recall itself has no limit";
  auto recalls = menu.command("recall", "Mark an input as poisoned, and contain all that it reached", recall);
  recalls.optional_argument("ID", "A message")
      .option("--source", "URI", "All from this source, which is then blocked")
      .option("--match", "HOW", "exact (the default), prefix or domain")
      .option("--key", "ID", "All that this key signed. It is then revoked")
      .option("--since", "TIME", "When the key leaked: a time, or how long ago")
      .flag("--dry-run", "Only show the blast radius")
      .option("--limit", "N", limit_help);
  recalls.command("list", "List the recalls", list_recalls);
  recalls.command("show", "Show a recall's blast radius", show_recall)
      .argument("RECALL", "Its id")
      .option("--limit", "N", limit_help);
  recalls.command("lift", "Undo a recall", lift).argument("RECALL", "Its id");
  recalls.command("recover", "Ask the exposed agents to reset, and clear those that do", recover)
      .optional_argument("RECALL", "Only the agents that this recall reached")
      .option("--timeout", "DURATION", "How long to wait for their hooks", "30s");
}

}  // namespace sealbus::cli
