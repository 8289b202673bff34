#include <fmt/format.h>

#include "admin/operator.hpp"
#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

Exit list_groups(const Invocation& given) {
  print_listing(given.admin().ask("groups.list").at("groups"),
                {"id", "role", "group", "pattern", "created_by", "members", "unacknowledged", "next"},
                "There are no groups.");
  return Exit::done;
}

Exit remove_group(const Invocation& given) {
  const auto id = to_string(given.id("ID"));
  given.admin().ask("groups.remove", {{"id", id}});
  print_either({{"id", id}, {"removed", true}},
               fmt::format("Removed group {}. Its messages stay in the log.", id));
  return Exit::done;
}

}  // namespace

void declare_groups(Menu menu) {
  auto groups = menu.group("groups", "Inspect and remove subscribers' durable groups");
  groups.command("list", "List the groups, with their members and places", list_groups);
  groups.command("remove", "End a group's subscriptions and forget its place", remove_group)
      .argument("ID", "The group's id, from `groups list`");
}

}  // namespace sealbus::cli
