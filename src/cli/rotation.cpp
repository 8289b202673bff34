#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "admin/succession.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/issuing.hpp"
#include "cli/listing.hpp"
#include "identity/key_editor.hpp"

namespace sealbus::cli {
namespace {

void refuse_options(const Invocation& given, std::initializer_list<const char*> options,
                    std::string_view with) {
  for (const auto* option : options) {
    if (given.has(option))
      throw Error(code::invalid_input(fmt::format("{} does not go with {}.", option, with), "Leave it out."));
  }
}

Exit print_key_status(nlohmann::json status) {
  status.erase("successions");
  if (wants_json()) {
    print_json(status);
    return Exit::done;
  }
  std::vector<Row> rows{{"agents", status.at("agents").dump()},
                        {"operator's key", status.at("operator_key")},
                        {"broker's key", status.at("broker_key")}};
  if (status.at("handshake_key") != status.at("broker_key"))
    rows.push_back({"not yet retired", status.at("handshake_key")});
  print_table(rows);
  print({});
  print_listing(status.at("behind"), {"name", "role", "key", "connected", "lacks"},
                "Nobody is on an old key.");
  return Exit::done;
}

Exit rotate_many(const Invocation& given) {
  refuse_options(given, {"--public", "--ttl", "--renew"}, "--role or --all");
  if (given.has("--role") && given.text("--role").empty()) given.expected("--role", "a role in the policy");
  const auto deadline = std::chrono::steady_clock::now() + given.duration("--wait");
  const auto grace = given.duration("--grace");
  auto admin = given.admin();
  admin.rotate_fleet(given.text("--role"), grace, given.has("--files"));

  const auto is_about_to = [](const nlohmann::json& row) {
    return row.at("connected") && row.at("lacks").at(0) == "new key";
  };
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    auto status = admin.ask("key.status");
    const auto& behind = status.at("behind");
    if (std::any_of(behind.begin(), behind.end(), is_about_to) && std::chrono::steady_clock::now() < deadline)
      continue;
    if (!behind.empty() && !wants_json())
      note(
          "Agents that are away renew when they next connect, and their keys work until then. See `sealbus "
          "key status`.");
    return print_key_status(std::move(status));
  }
}

Exit rotate_own(const Invocation& given, const std::string& name) {
  refuse_options(given, {"--public", "--ttl", "--renew"}, name);
  auto root = given.admin();
  const auto key =
      to_string(name == operator_name ? admin::rotate_operator_key(root) : admin::rotate_broker_key(root));
  print_either(
      {{"name", name}, {"key", key}},
      fmt::format("The {0}'s key is now {1}. {2} until `sealbus key retire {0}`.", name, key,
                  name == operator_name ? "Earlier ones no longer connect, and what they certified stands"
                                        : "The earlier one still shakes hands"));
  return Exit::done;
}

Exit rotate_key(const Invocation& given) {
  if (std::ranges::count(std::array{given.has("NAME"), given.has("--role"), given.has("--all")}, true) != 1)
    throw Error(code::invalid_input("Say whose keys to rotate.", "Give one of NAME, --role ROLE and --all."));
  if (!given.has("NAME")) return rotate_many(given);
  const auto name = given.text("NAME");
  refuse_options(given, {"--files"}, "NAME");
  if (name == operator_name || name == broker_name) return rotate_own(given, name);

  const auto grace = given.duration("--grace");
  const auto options = key_options(given);
  const auto key = given.admin().rotate_key(name, grace, options);
  return print_issued({{"name", name}},
                      fmt::format("The older keys of {} end within {}.", name, format_duration(grace)), key);
}

Exit retire_keys(const Invocation& given) {
  const auto name = given.text("NAME");
  if (name != operator_name && name != broker_name) given.expected("NAME", "operator or broker");
  if (name == broker_name) refuse_options(given, {"--leaked"}, name);
  const auto leaked = given.has("--leaked") ? std::optional(given.time("--leaked")) : std::nullopt;
  auto root = given.admin();
  if (name == broker_name) {
    admin::retire_broker_keys(root, given.has("--force"));
    print_either({{"name", name}, {"retired", true}},
                 "The broker now shakes hands with its latest key only.");
    return Exit::done;
  }
  const auto done = admin::retire_operator_keys(root, leaked, given.has("--force"));
  print_either(
      {{"name", name}, {"retired", true}, {"certified", done.certified}, {"revoked", done.revoked}},
      fmt::format("Only the operator's latest key counts now. Keys certified again: {}. Revoked: {}.",
                  done.certified, printable(listed(done.revoked))));
  return Exit::done;
}

Exit update_key(const Invocation& given) {
  const auto path = given.text("KEY_FILE");
  const auto card = identity::load_bus_card(given.text("--bus"));
  const bool changed = identity::KeyEditor::open(path).pin(card);
  if (const auto held = identity::load_key_file(path).bus;
      held.id != card.id ||
      std::ranges::mismatch(card.successions, held.successions).in1 != card.successions.end()) {
    throw Error(code::bad_signature("The card does not go on from the keys that this file pins.",
                                    "Use keys/bus.pub of the same bus."));
  }
  print_either({{"file", path}, {"updated", changed}}, changed
                                                           ? "The key file now knows the bus's latest keys."
                                                           : "The key file knew all that the card says.");
  return Exit::done;
}

}  // namespace

void declare_rotation(Menu menu) {
  auto key = menu.group("key");
  add_renew_option(add_key_options(
      key.command("rotate", "Give new keys to an agent, a role, the fleet, the operator or the broker",
                  rotate_key)
          .optional_argument("NAME", "An agent, or operator or broker")
          .option("--role", "ROLE", "Have this role's agents renew their keys, wherever they run")
          .flag("--all", "The same for every agent")
          .flag("--files",
                "With those, replace the key files in keys/ here instead of waiting for their clients")
          .option("--wait", "DURATION", "How long to wait for the agents that are connected", "10s")
          .option("--grace", "DURATION", "How long a key still works once it has been replaced", "5m")));
  key.command("status", "Show who is still on an old key",
              [](const Invocation& given) { return print_key_status(given.admin().ask("key.status")); });
  key.command("retire", "After a rotation, end all use of the operator's or the broker's earlier keys",
              retire_keys)
      .argument("NAME", "operator or broker")
      .option("--leaked", "TIME",
              "Revoke what the operator's earlier keys certified from then on: a time, or how long ago")
      .flag("--force", "Go on though some key files have not heard of the broker's key, or after a restore");
  key.command("update", "Tell a key file of the bus's new keys, without a broker", update_key)
      .argument("KEY_FILE", "The key file")
      .required("--bus", "FILE", "The bus's latest card");
}

}  // namespace sealbus::cli
