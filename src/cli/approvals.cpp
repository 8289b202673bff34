#include "cli/approvals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/message_text.hpp"
#include "cli/output.hpp"
#include "cli/stop_signal.hpp"

namespace sealbus::cli {

Json hold_json(const Hold& hold) {
  auto object = Json::parse(message_json(hold.command));
  // Text, not an object: parsing and writing it again could change what the executor will read.
  if (!hold.command.withheld) object["arguments"] = hold.command.arguments;
  object.update({{"reason", hold.reason}, {"rule", hold.rule}, {"expires", format_time(hold.expires)}});
  auto& origins = object["origins"] = Json::array();
  for (const auto& origin : hold.origins) {
    origins.push_back({{"tag", origin.tag},
                       {"message", to_string(origin.message)},
                       {"sender", origin.sender},
                       {"source", origin.source.empty() ? Json() : Json(origin.source)}});
  }
  return object;
}

namespace {

void print_hold(const Hold& hold) {
  if (wants_json()) return print_json(hold_json(hold));
  const auto detail = [](std::string_view label, std::string_view text) {
    print(fmt::format("  {:11}{}", label, printable(text)));
  };
  print(headline(hold.command));
  if (!hold.command.withheld) detail("arguments", hold.command.arguments);
  if (!hold.command.reason.empty()) {
    detail("claims", "(the caller's own words, untrusted) " + hold.command.reason);
  }
  for (const auto& attachment : hold.command.attachments) detail("attached", headline(attachment));
  detail("held", fmt::format("{} ({})", hold.reason, hold.rule));
  for (const auto& origin : hold.origins) {
    detail("taint", fmt::format("{} came with message {} from {}{}{}", origin.tag, to_string(origin.message),
                                origin.sender, origin.source.empty() ? "" : ", source ", origin.source));
  }
  detail("expires", format_time(hold.expires));
}

Exit follow(const Invocation& given) {
  const StopSignal stop;
  auto client = given.agent();
  // Subscribed before the first listing, so that no hold falls between the two.
  auto notices = client.subscribe(holds_pattern);
  note("Waiting for holds");
  Id newest = Id::none;
  do {
    // One listing answers all the notices so far.
    while (notices.next(Duration::zero())) continue;
    for (const auto& hold : client.holds()) {
      if (hold.command.id > newest) print_hold(hold);
      newest = std::max(newest, hold.command.id);
    }
    flush();
  } while (stop.next(notices));
  return Exit::done;
}

Exit list(const Invocation& given) {
  if (given.has("--follow")) return follow(given);
  const auto holds = given.agent().holds();
  for (const auto& hold : holds) print_hold(hold);
  if (holds.empty() && !wants_json()) note("No command is waiting for this approver.");
  return Exit::done;
}

/// A decision signs the command's digest, which only those who were handed the command know.
Ref find_command(Client& client, Id id) {
  try {
    return client.lookup(id);
  } catch (const Error& error) {
    if (code::unknown_parent != error.code()) throw;
  }
  for (const auto& hold : client.holds()) {
    if (hold.command.id == id) return hold.command;
  }
  throw Error(code::not_held(fmt::format("Message {} is not waiting for this approver.", to_string(id)),
                             "See `sealbus approvals list`. A hold is decided once, and it expires."));
}

Action deciding(void (Client::*decide)(const Ref&), const char* decision) {
  return [decide, decision](const Invocation& given) {
    const Id id = given.id("ID");
    auto client = given.agent();
    (client.*decide)(find_command(client, id));
    print_either({{"id", to_string(id)}, {"decision", decision}},
                 fmt::format("Command {} is {}.", to_string(id), decision));
    return Exit::done;
  };
}

}  // namespace

void declare_approvals(Menu menu) {
  auto approvals = menu.group("approvals", "Decide on commands that wait for a person");
  approvals.command("list", "Show each held command, its arguments and where its taint came from", list)
      .flag("--follow", "Keep running, and show new holds as they come");
  approvals.command("approve", "Let one held command run, once", deciding(&Client::approve, "approved"))
      .argument("ID", "The command");
  approvals.command("reject", "Refuse a held command", deciding(&Client::reject, "rejected"))
      .argument("ID", "The command");
}

}  // namespace sealbus::cli
