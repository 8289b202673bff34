#include <fmt/format.h>

#include <cstdlib>

#include "admin/operator.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"
#include "sealbus/enrol.hpp"

namespace sealbus::cli {
namespace {

Exit new_token(const Invocation& given) {
  admin::TokenOptions options{.role = given.text("--role"),
                              .prefix = given.text("--prefix"),
                              .count = static_cast<std::uint32_t>(given.number("--count", 1, UINT32_MAX)),
                              .ttl = given.duration("--ttl")};
  if (options.ttl == Duration::zero()) given.expected("--ttl", "a lifetime longer than zero");
  if (given.has("--renew")) options.renew = given.duration("--renew");
  if (given.has("--out") && std::filesystem::exists(given.text("--out")))
    given.expected("--out", "a file that does not exist");

  const auto token = given.admin().add_token(options);
  const auto text = identity::write_token(token);
  Json object{{"id", to_string(token.key.id())},
              {"role", options.role},
              {"count", options.count},
              {"expires", format_time(token.expires)}};
  const auto line = fmt::format("Token {} enrols {} with role {}, until {}.", to_string(token.key.id()),
                                options.count == 1 ? "one agent" : fmt::format("{} agents", options.count),
                                options.role, format_time(token.expires));
  if (given.has("--out")) {
    create_file(given.text("--out"), text + '\n', 0600);
    print_either(object, line);
    return Exit::done;
  }
  if (!wants_json()) note(line + " Keep it secret:");
  object["token"] = text;
  print_either(object, text);
  return Exit::done;
}

Exit list_tokens(const Invocation& given) {
  print_listing(given.admin().ask("token.list").at("tokens"),
                {"id", "prefix", "role", "state", "used", "count", "expires", "by"},
                "There are no tokens. Make one with `sealbus token new --role ROLE`.");
  return Exit::done;
}

Exit revoke_token(const Invocation& given) {
  const bool with_agents = given.has("--agents");
  given.admin().ask("token.revoke", {{"id", given.text("ID")}, {"agents", with_agents}});
  print_either(
      {{"id", given.text("ID")}, {"revoked", true}, {"agents", with_agents}},
      with_agents
          ? "Revoked the token, and the keys of the agents that it enrolled."
          : "Revoked the token. The agents that it enrolled keep their keys; --agents revokes those too.");
  return Exit::done;
}

/// Never from the command line, which other users of the host can read.
std::string given_token(const Invocation& given) {
  if (given.text("--token-file") == "-") return read_payload(given, "--token-file");
  if (identity::looks_like_token(given.text("--token-file"))) {
    throw Error(code::invalid_input("--token-file takes a file's name, not the token itself.",
                                    "Put the token in a file or in SEALBUS_TOKEN. Revoke this one if others "
                                    "can see command lines here."));
  }
  if (given.has("--token-file")) return read_file(given.text("--token-file"), 2 * limits::key_file_bytes);
  if (const char* const token = std::getenv("SEALBUS_TOKEN")) return token;
  throw Error(code::invalid_input("No token was given.", "Pass --token-file FILE, or set SEALBUS_TOKEN."));
}

Exit enrol_agent(const Invocation& given) {
  const auto file = given.text("KEY_FILE");
  const auto name = enrol(given_token(given), file, {.address = given.text("--address")});
  print_either({{"name", name}, {"file", file}}, name);
  return Exit::done;
}

}  // namespace

void declare_tokens(Menu menu) {
  auto token = menu.group("token", "Let new agents enrol themselves");
  token.command("new", "Make a token, and print it", new_token)
      .required("--role", "ROLE", "The role of the agents that it enrols")
      .option("--count", "N", "How many", "1")
      .option("--ttl", "DURATION", "For how long", "1h")
      .option("--prefix", "NAME", "Name them NAME.KEY_ID; else ROLE.KEY_ID")
      .option("--renew", "DURATION", "Give them keys that live this long, and renew themselves")
      .option("--out", "FILE", "Write the token here instead");
  token.command("list", "List tokens, and how much of each is used", list_tokens);
  token.command("revoke", "End a token at once", revoke_token)
      .argument("ID", "The token")
      .flag("--agents", "Also revoke the keys of the agents that it enrolled");
  menu.command("enrol", "On an agent's host: make a key, enrol it with a token, and print its name",
               enrol_agent)
      .argument("KEY_FILE", "The key file to write. If it is there, nothing is enrolled twice")
      .option("--token-file", "FILE", "Holds the token, or - for standard input; else SEALBUS_TOKEN")
      .option("--address", "ENDPOINT", "Dial the broker here rather than where the token says");
}

}  // namespace sealbus::cli
