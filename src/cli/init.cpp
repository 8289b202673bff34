#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "admin/bus.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json_text.hpp"
#include "cli/output.hpp"
#include "policy/load.hpp"

namespace sealbus::cli {
namespace {

constexpr std::string_view preamble = R"(# The bus's policy. Whatever it does not grant is denied.
# After an edit, run `sealbus policy check`, then `sealbus policy reload`.

[broker]
listen = )";

constexpr std::string_view roles_and_tools = R"(

# Speaks for a person. No other role may publish a user_request.
[roles.frontend]
types = ["user_request"]
publish = ["tasks.>"]
subscribe = ["reports.>"]

# Brings in documents. One that is published with a source gets the tag `external`.
[roles.fetcher]
subscribe = ["tasks.>"]
publish = ["docs.>"]

# A model that reads and acts. All that it sends has the tags of all that it has read.
[roles.analyst]
subscribe = ["tasks.>", "docs.>"]
publish = ["reports.>"]
tools.send_email = {}
tools.read_file = {}

# Plain code that runs the tools and remembers nothing between commands.
[roles.worker]
memory = "message"
executes = ["send_email", "read_file"]

# Accepts no tag, so an agent that has read anything external cannot use it.
[tools.send_email]
taints = []  # Tags on its results.
egress = true
args.to.matches = '[a-z.]+@example\.com'
args.body = { type = "string", max_length = 10_000 }

# Confined to public files, so it is safe whatever its caller has read.
[tools.read_file]
taints = []
accepts = ["external"]
args.path.under = ["/usr/share"]
)";

std::string starter_policy(std::string_view listen, const std::vector<std::string>& advertised = {}) {
  std::string text(preamble);
  // Each JSON escape that this writes means the same in TOML.
  append_quoted(text, listen);
  if (!advertised.empty())
    text += "\nadvertise = " + Json(advertised).dump(-1, ' ', false, Json::error_handler_t::replace);
  return text += roles_and_tools;
}

Exit init(const Invocation& given) {
  const auto bus = given.bus();
  const std::string listen(given.has("--listen") ? given.text("--listen") : policy::default_listen);
  if (!policy::check_policy(starter_policy(listen)).policy)
    given.expected("--listen", "tcp://HOST:PORT, tcp://HOST:* or ipc://PATH");
  for (const auto& address : given.texts("--advertise")) {
    if (policy::check_policy(starter_policy(listen, {address})).policy) continue;
    throw Error(code::invalid_input(fmt::format("--advertise cannot be \"{}\".", printable(address)),
                                    "Give tcp://HOST:PORT or ipc://PATH."));
  }
  const auto text = starter_policy(listen, given.texts("--advertise"));

  const bool keeps_policy = std::filesystem::exists(bus.policy_file());
  const auto card = admin::create_bus(bus, text);
  if (keeps_policy) {
    note(fmt::format("Kept the sealbus.toml that was there{}.",
                     given.has("--listen") ? ", with its own `listen` rather than --listen" : ""));
  }
  const auto folder = std::filesystem::canonical(bus.root).string();
  print_either({{"bus", identity::to_hex(card.id)}, {"dir", folder}, {"address", card.addresses.front()}},
               fmt::format("Created a bus in {}, with its policy in sealbus.toml.\n"
                           "Next: `sealbus agent add NAME --role ROLE`, and `sealbus serve`.",
                           printable(folder)));
  return Exit::done;
}

}  // namespace

void declare_init(Menu menu) {
  menu.command("init", "Make a bus: its keys and a starter policy", init)
      .option("--listen", "ENDPOINT",
              fmt::format("Where the broker listens (default {})", policy::default_listen))
      .repeated("--advertise", "ENDPOINT", "Where agents dial, if not there");
}

}  // namespace sealbus::cli
