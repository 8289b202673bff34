#include <fmt/format.h>

#include "admin/operator.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

Exit quarantine(const Invocation& given) {
  const auto name = given.text("NAME");
  const auto reason = given.text("--reason");
  if (!is_utf8(reason)) given.expected("--reason", "UTF-8 text");
  given.admin().ask("agent.quarantine", {{"name", name}, {"reason", reason}});
  print_either(
      {{"name", name}, {"quarantined", true}},
      fmt::format("Quarantined {0}. Its commands are denied, and its messages held until `sealbus agent "
                  "release {0}`.",
                  name));
  return Exit::done;
}

Exit release(const Invocation& given) {
  const auto name = given.text("NAME");
  const bool discard = given.has("--discard");
  given.admin().ask("agent.release", {{"name", name}, {"discard", discard}});
  print_either({{"name", name}, {"quarantined", false}, {"discarded", discard}},
               fmt::format("Released {}. What was held will {}be delivered.", name, discard ? "never " : ""));
  return Exit::done;
}

}  // namespace

void declare_quarantine(Menu menu) {
  auto agent = menu.group("agent");
  agent.command("quarantine", "Stop an agent's commands and hold its messages", quarantine)
      .argument("NAME", "The agent")
      .option("--reason", "TEXT", "Why, for the log and `agent show`");
  agent.command("release", "End a quarantine, and deliver what was held", release)
      .argument("NAME", "The agent")
      .flag("--discard", "Never deliver what was held");
}

}  // namespace sealbus::cli
