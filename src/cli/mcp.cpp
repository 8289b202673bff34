#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/stop_signal.hpp"
#include "mcp/import.hpp"
#include "mcp/serve.hpp"
#include "mcp/wrap.hpp"

namespace sealbus::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_jobs = 64;

std::string prefix_of(const Invocation& given) {
  auto prefix = given.text("--prefix");
  if (!is_name(prefix + "assistant")) given.expected("--prefix", "the start of a name, such as files_");
  return prefix;
}

Duration time_of(const Invocation& given, std::string_view name) {
  if (given.duration(name) == Duration::zero()) given.expected(name, "longer than 0");
  return given.duration(name);
}

Exit serve(const Invocation& given) {
  // Errors too must stay off standard output, which belongs to the protocol.
  set_json(false);
  mcp::ServeOptions options{.one_conversation = given.has("--one-conversation"),
                            .ttl = time_of(given, "--ttl"),
                            .wait = time_of(given, "--wait")};
  if (given.has("--session")) options.session = given.id("--session");
  if (given.has("--scope")) {
    options.scope = read_file(given.text("--scope"), limits::scope_bytes);
    // What a failed export leaves would narrow nothing.
    if (without_bom(*options.scope).find_first_not_of(" \t\r\n") == std::string_view::npos)
      given.expected("--scope", "a file that is not empty");
  }
  const StopSignal stop;
  auto client = given.agent();
  mcp::serve(client, options, STDIN_FILENO, STDOUT_FILENO, stop.token());
  return Exit::done;
}

Exit wrap(const Invocation& given) {
  const mcp::Launch launch(given.texts("SERVER"), given.texts("--env"));
  const mcp::WrapOptions options{prefix_of(given), given.number("--jobs", 1, most_jobs),
                                 time_of(given, "--timeout")};
  const StopSignal stop;
  auto client = given.agent();
  mcp::wrap(client, launch, options, stop.token());
  return Exit::done;
}

std::vector<std::string> folders_in(const Invocation& given, std::string_view name) {
  auto folders = given.texts(name);
  for (auto& folder : folders) {
    if (folder.empty() || printable(folder) != folder)
      given.expected(name, "a folder's path in visible characters");
    folder = normalise_path(fs::absolute(folder).lexically_normal().string());
  }
  return folders;
}

Exit import_policy(const Invocation& given) {
  const mcp::ImportOptions options{prefix_of(given), given.texts("--read"), given.texts("--write"),
                                   folders_in(given, "--under"), folders_in(given, "--scratch")};
  for (const auto& scratch : options.scratch) {
    const auto holds_it = [&](const std::string& folder) { return path_below(folder, scratch).has_value(); };
    if (std::ranges::none_of(options.folders, holds_it))
      given.expected("--scratch", "within a folder that --under names");
  }
  const auto keys = fs::absolute(given.bus().keys()).lexically_normal().string();
  for (const auto& folder : options.folders) {
    if (path_below(folder, keys)) {
      note(fmt::format("{} holds {}. Keep the bus outside it, or a model could read its keys.", folder,
                       printable(keys)));
    }
  }
  const mcp::Launch launch(given.texts("SERVER"), given.texts("--env"));
  const auto tools = mcp::Server(launch, [] {}).list_tools(options.prefix, mcp::Server::start_time);
  auto policy = mcp::draft_policy(tools, options);
  policy.pop_back();
  print_either({{"policy", policy + '\n'}}, policy);
  return Exit::done;
}

void take_server(Menu& command) {
  command.trailing("SERVER", "The server's program and its own arguments. No shell is used")
      .option("--prefix", "TEXT", "Put this before each tool's name")
      .repeated("--env", "NAME", "Pass this variable to the server, and blank its value in what comes back");
}

}  // namespace

void declare_mcp(Menu menu) {
  auto mcp = menu.group("mcp", "Put MCP servers and clients on the bus");
  mcp.command("serve", "Be an MCP server on stdio, with the tools that the role is granted", serve)
      .option("--scope", "FILE", "TOML that narrows the tools and arguments")
      .option("--session", "ID", "Act in this session, which the host opened for the conversation")
      .flag("--one-conversation", "Promise that no conversation outlives this process")
      .option("--ttl", "DURATION", "The lifetime of a session that the gateway opens", "24h")
      .option("--wait", "DURATION", "When to answer that a call is still pending", "45s");
  take_server(mcp.command("wrap", "Run an MCP server as the executor of its tools", wrap)
                  .option("--jobs", "N", "How many calls of each tool may run at once", "8")
                  .option("--timeout", "DURATION", "When to give up on a call", "5m"));
  take_server(mcp.command("import", "Print a starting policy for an MCP server's tools", import_policy)
                  .repeated("--read", "TOOL", "Grant a tool that is harmless whatever its caller has read")
                  .repeated("--write", "TOOL", "Grant a tool until its caller has read something external")
                  .repeated("--under", "DIR", "A folder that path arguments may name")
                  .repeated("--scratch", "DIR", "A folder that --write tools may still use after that"));
}

}  // namespace sealbus::cli
