#include <fmt/format.h>

#include "admin/operator.hpp"
#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

Exit show_stores(const Invocation& given) {
  auto arguments = nlohmann::json::object();
  if (given.has("STORE")) arguments["store"] = given.text("STORE");
  auto stores = given.admin().ask("store.show", arguments).at("stores");
  if (!wants_json()) {
    for (auto& entry : stores) {
      if (is_blank(entry.at("key"))) entry["key"] = "(whole store)";
      for (auto& origin : entry.at("taint")) {
        origin = fmt::format("{} (from {})", origin.at("tag").get<std::string>(),
                             origin.at("message").get<std::string>());
      }
    }
  }
  print_listing(stores, {"store", "key", "taint"}, "No store is tainted.");
  return Exit::done;
}

Exit clear_store(const Invocation& given) {
  const auto store = given.text("STORE");
  given.admin().ask("store.clear", {{"store", store}});
  print_either({{"store", store}, {"cleared", true}},
               fmt::format("Cleared the exposure of store {}.", store));
  return Exit::done;
}

Exit list_dead_letters(const Invocation& given) {
  print_listing(given.admin().ask("dead_letters.list").at("dead_letters"),
                {"id", "time", "sender", "topic", "role", "group", "deliveries"},
                "There are no dead letters.");
  return Exit::done;
}

Exit retry_dead_letter(const Invocation& given) {
  const auto id = to_string(given.id("ID"));
  given.admin().ask("dead_letters.retry", {{"id", id}});
  print_either({{"id", id}, {"retried", true}}, fmt::format("Message {} will be delivered again.", id));
  return Exit::done;
}

}  // namespace

void declare_upkeep(Menu menu) {
  auto store = menu.group("store", "Inspect and clear the taint that tools have stored");
  store.command("show", "List what is tainted, and by which message", show_stores)
      .optional_argument("STORE", "Only this store");
  store.command("clear", "Reset a store's exposure, on the record", clear_store)
      .argument("STORE", "A tool's `store`");

  auto letters = menu.group("dead-letters", "Inspect and retry messages that subscribers gave up on");
  letters.command("list", "List the dead letters", list_dead_letters);
  letters.command("retry", "Deliver a dead letter again", retry_dead_letter).argument("ID", "The message");
}

}  // namespace sealbus::cli
