#include <fmt/format.h>

#include "admin/operator.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "cli/alerts.hpp"
#include "cli/commands.hpp"
#include "cli/issuing.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {

admin::KeyOptions key_options(const Invocation& given) {
  admin::KeyOptions options;
  if (given.has("--public")) {
    options.public_key = identity::PublicKey::parse(given.text("--public"));
    if (!options.public_key) given.expected("--public", "the 128 hex digits from `sealbus key new`");
  }
  if (given.has("--ttl")) options.ttl = given.duration("--ttl");
  if (options.ttl == Duration::zero()) given.expected("--ttl", "a lifetime longer than zero");
  if (given.has("--renew")) options.renew = given.duration("--renew");
  return options;
}

Exit print_issued(Json object, std::string line, const admin::IssuedKey& key) {
  const bool expires = key.expires != identity::never;
  const auto file = key.file.lexically_normal().string();
  object.update({{"key", to_string(key.id)},
                 {"file", file.empty() ? Json() : Json(file)},
                 {"expires", expires ? Json(format_time(key.expires)) : Json()}});
  line += " Key " + to_string(key.id);
  line += file.empty() ? " is enrolled" : " is in " + printable(file);
  if (expires) line += " and expires at " + format_time(key.expires);
  print_either(object, line + '.');
  return Exit::done;
}

Menu& add_key_options(Menu& command) {
  return command.option("--public", "KEY", "Enrol a key from `sealbus key new`, and write no key file")
      .option("--ttl", "DURATION", "The key's lifetime; else it never expires");
}

Menu& add_renew_option(Menu& command) {
  return command.option("--renew", "DURATION", "Its keys live this long and renew themselves, up to --ttl");
}

namespace {

namespace fs = std::filesystem;

void print_keys(const nlohmann::json& keys) {
  print_listing(keys, {"id", "agent", "state", "added", "expires"}, "There are no keys.");
}

Exit add_agent(const Invocation& given) {
  const auto name = given.text("NAME");
  const auto role = given.text("--role");
  const auto options = key_options(given);
  const auto key = given.admin().add_agent(name, role, options);
  return print_issued({{"name", name}, {"role", role}}, fmt::format("Added {} with role {}.", name, role),
                      key);
}

Exit list_agents(const Invocation& given) {
  print_listing(given.admin().ask("agent.list").at("agents"),
                {"name", "role", "valid_keys", "quarantined", "exposure"},
                "There are no agents. Add one with `sealbus agent add NAME --role ROLE`.");
  return Exit::done;
}

Exit show_agent(const Invocation& given) {
  const auto agent = given.admin().ask("agent.show", {{"name", given.text("NAME")}});
  if (wants_json()) {
    print_json(agent);
    return Exit::done;
  }
  const auto text = [&](const char* field) { return agent.value(field, nlohmann::json()); };
  std::vector<Row> rows{{"name", text("name")},
                        {"role", text("role").is_null() ? "(removed)" : text("role")}};
  if (text("memory").is_string()) rows.push_back({"memory", text("memory")});
  if (const auto quarantine = text("quarantine"); quarantine.is_object()) {
    rows.push_back(
        {"quarantined", fmt::format("{}, {}", quarantine.at("since").get<std::string>(),
                                    quarantine.at("automatic") ? "automatically" : "by the operator")});
    if (!is_blank(quarantine.at("reason"))) rows.push_back({"reason", quarantine.at("reason")});
  }
  print_table(rows);
  print({});
  print_trust(agent.at("trust"));
  print({});
  print_listing(agent.at("exposure"), {"tag", "message", "source"}, "It has no exposure.");
  print({});
  print_keys(agent.at("keys"));
  return Exit::done;
}

Exit clear_agent(const Invocation& given) {
  const auto name = given.text("NAME");
  given.admin().ask("agent.clear", {{"name", name}});
  print_either(
      {{"name", name}, {"cleared", true}},
      fmt::format("Cleared the exposure of {}. Make sure that it has forgotten what it read.", name));
  return Exit::done;
}

Exit remove_agent(const Invocation& given) {
  const auto name = given.text("NAME");
  given.admin().remove_agent(name);
  print_either({{"name", name}, {"removed", true}}, fmt::format("Removed {}.", name));
  return Exit::done;
}

Exit new_key(const Invocation& given) {
  const auto name = given.text("NAME");
  require_agent_name(name);
  const auto bus = given.bus();
  const auto card =
      identity::load_bus_card(given.has("--bus") ? fs::path(given.text("--bus")) : bus.card_file());
  const auto usual = fs::is_directory(bus.keys()) ? bus.key_file(name) : bus.root / (name + ".key");
  const auto file = given.has("--out") ? given.text("--out") : usual.lexically_normal().string();
  const auto key = admin::create_key(card, name, file);
  if (!wants_json()) {
    note(fmt::format("Wrote {}. The operator enrols this public half with --public:", printable(file)));
  }
  print_either({{"name", name}, {"key", to_string(key.id())}, {"file", file}, {"public_key", key.hex()}},
               key.hex());
  return Exit::done;
}

Exit list_keys(const Invocation& given) {
  auto arguments = nlohmann::json::object();
  if (given.has("NAME")) arguments["name"] = given.text("NAME");
  print_keys(given.admin().ask("key.list", arguments).at("keys"));
  return Exit::done;
}

Exit revoke_key(const Invocation& given) {
  const auto name = given.text("NAME");
  nlohmann::json arguments{{"name", name}};
  if (given.has("--key")) arguments["key"] = given.text("--key");
  given.admin().ask("key.revoke", arguments);
  arguments["revoked"] = true;
  print_either(arguments, fmt::format("Revoked {} of {}. `sealbus key rotate {}` issues a new one.",
                                      given.has("--key") ? "that key" : "every key", name, name));
  return Exit::done;
}

}  // namespace

void declare_identities(Menu menu) {
  const auto about_agent = [](Menu group, const char* name, const char* help, const Action& action) {
    return group.command(name, help, action).argument("NAME", "The agent");
  };
  auto agent = menu.group("agent", "Add, inspect and remove agents");
  add_renew_option(
      add_key_options(about_agent(agent, "add", "Enrol an agent and write keys/NAME.key", add_agent)
                          .required("--role", "ROLE", "A role in the policy")));
  agent.command("list", "List the agents with their roles and exposure", list_agents);
  about_agent(agent, "show", "Show an agent's keys, and where its exposure came from", show_agent);
  about_agent(agent, "clear", "Reset an agent's exposure, on the record", clear_agent);
  about_agent(agent, "remove", "Shut an agent out, and delete its key file here", remove_agent);

  auto key = menu.group("key", "Make, rotate and revoke keys");
  about_agent(key, "new", "Make a key on an agent's own host, and print its public half", new_key)
      .option("--bus", "FILE", "The bus's public card; else keys/bus.pub")
      .option("--out", "FILE", "The key file to write; else NAME.key, in keys/ if there is one");
  key.command("list", "List keys and their states", list_keys).optional_argument("NAME", "Only this agent's");
  about_agent(key, "revoke", "Revoke an agent's keys at once", revoke_key)
      .option("--key", "ID", "Only this key, and the renewals that came from it");
}

}  // namespace sealbus::cli
