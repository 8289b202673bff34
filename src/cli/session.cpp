#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

Exit open_session(const Invocation& given) {
  SessionOptions options{.ttl = given.duration("--ttl")};
  if (given.has("--max-commands")) options.max_commands = given.number("--max-commands", 0, UINT32_MAX);
  if (given.has("--scope")) options.scope = read_file(given.text("--scope"), limits::scope_bytes);
  if (given.has("--session")) options.parent = given.id("--session");
  const auto id = to_string(given.agent().open_session(options));
  print_either({{"id", id}}, id);
  return Exit::done;
}

Exit close_session(const Invocation& given) {
  const Id id = given.id("ID");
  given.agent().close_session(id);
  print_either({{"id", to_string(id)}, {"closed", true}}, "Closed session " + to_string(id) + '.');
  return Exit::done;
}

}  // namespace

void declare_session(Menu menu) {
  auto session = menu.group("session", "Open and close sessions");
  session.command("open", "Open a session and print its id", open_session)
      .option("--ttl", "DURATION", "Its lifetime", "1h")
      .option("--max-commands", "N", "Its budget of commands")
      .option("--scope", "FILE", "TOML that narrows its tools and arguments")
      .option("--session", "ID", "Make it a child of this session");
  session.command("close", "End a session, its grants and its pending approvals", close_session)
      .argument("ID", "A session that this agent opened");
}

}  // namespace sealbus::cli
