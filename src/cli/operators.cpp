#include <fmt/format.h>

#include "admin/operator.hpp"
#include "cli/commands.hpp"
#include "cli/issuing.hpp"
#include "cli/listing.hpp"

namespace sealbus::cli {
namespace {

Exit add_operator(const Invocation& given) {
  const auto name = given.text("NAME");
  const auto grants = identity::parse_grants(given.texts("--grant"));
  const auto options = key_options(given);
  const auto key = given.admin().add_operator(name, grants, options);
  return print_issued({{"name", name}, {"grants", identity::names_of(grants)}},
                      fmt::format("Added the operator {} with {}.", name, listed(identity::names_of(grants))),
                      key);
}

Exit list_operators(const Invocation& given) {
  print_listing(
      given.admin().ask("operator.list").at("operators"), {"name", "grants", "id", "state", "expires"},
      "There is only the root operator. Add another with `sealbus operator add NAME --grant GRANT`.");
  return Exit::done;
}

Exit remove_operator(const Invocation& given) {
  const auto name = given.text("NAME");
  given.admin().remove_operator(name, given.has("--issued"));
  print_either({{"name", name}, {"removed", true}},
               fmt::format("Revoked the keys and tokens of {}{}.", name,
                           given.has("--issued") ? ", and every key that they certified" : ""));
  return Exit::done;
}

}  // namespace

void declare_operators(Menu menu) {
  auto group = menu.group("operator", "Give operators keys and grants of their own");
  add_key_options(
      group.command("add", "Add a named operator and write keys/NAME.key", add_operator)
          .argument("NAME", "The operator")
          .repeated("--grant", "GRANT", fmt::format("One of {}", fmt::join(identity::grant_names, ", "))));
  group.command("list", "List the named operators", list_operators);
  group.command("remove", "Revoke a named operator's key and tokens", remove_operator)
      .argument("NAME", "The operator")
      .flag("--issued", "Also revoke every agent's key that the operator certified");
}

}  // namespace sealbus::cli
