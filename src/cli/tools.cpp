#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "admin/operator.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

using Lines = std::vector<std::string>;

std::string short_digest(const nlohmann::json& definition) {
  constexpr std::size_t digits = 32;
  return definition.at("digest").get<std::string>().substr(0, digits);
}

Lines lines_of(const nlohmann::json& definition) {
  Lines lines;
  std::istringstream text(definition.at("definition").get<std::string>());
  for (std::string line; std::getline(text, line);) lines.push_back(printable(line));
  return lines;
}

/// Prints every line of both. It is not the shortest difference, but it takes no more than a sort.
void print_difference(const Lines& before, const Lines& after) {
  std::multiset<std::string_view> old_rest(before.begin(), before.end());
  std::multiset<std::string_view> new_rest(after.begin(), after.end());
  auto old_line = before.begin();
  auto new_line = after.begin();
  while (old_line != before.end() || new_line != after.end()) {
    const bool has_old = old_line != before.end();
    const bool has_new = new_line != after.end();
    const bool is_same = has_old && has_new && *old_line == *new_line;
    const bool is_gone = !is_same && has_old &&
                         (!has_new || !new_rest.contains(*old_line) ||
                          (old_rest.contains(*new_line) && old_rest.size() >= new_rest.size()));
    print(is_gone ? "- " + *old_line : (is_same ? "  " : "+ ") + *new_line);
    if (is_same || is_gone) old_rest.erase(old_rest.find(*old_line++));
    if (!is_gone) new_rest.erase(new_rest.find(*new_line++));
  }
}

Exit list(const Invocation& given) {
  auto tools = given.admin().ask("tool.list").at("tools");
  if (!wants_json()) {
    for (auto& tool : tools) {
      const auto latest = tool.at(tool.at("changed").is_null() ? "accepted" : "changed");
      tool.update({{"declared", latest.at("id")}, {"executor", latest.at("executor")}});
    }
  }
  print_listing(tools, {"tool", "state", "executor", "declared"}, "No tool's definition is pinned.");
  return Exit::done;
}

Exit show(const Invocation& given) {
  const auto tool = given.text("TOOL");
  const auto pin = given.admin().ask("tool.show", {{"tool", tool}});
  if (wants_json()) {
    print_json(pin);
    return Exit::done;
  }
  const auto& accepted = pin.at("accepted");
  const auto& changed = pin.at("changed");
  print_difference(lines_of(accepted), lines_of(changed.is_null() ? accepted : changed));
  if (changed.is_null()) return Exit::done;
  print(
      fmt::format("\n{0} is held: {1} declared the lines marked + in place of those marked -. Run one of\n"
                  "  sealbus tools accept {0} {2}\n  sealbus tools reject {0}",
                  tool, changed.at("executor").get<std::string>(), short_digest(changed)));
  return Exit::done;
}

Exit decided(const std::string& tool, const char* decision, std::string_view consequence) {
  print_either({{"tool", tool}, {"decision", decision}}, fmt::format("{} {}.", tool, consequence));
  return Exit::done;
}

Exit accept(const Invocation& given) {
  const auto tool = given.text("TOOL");
  given.admin().ask("tool.pin", {{"tool", tool}, {"digest", given.text("DIGEST")}});
  return decided(tool, "accepted", "is pinned to that definition. Models still see the policy's description");
}

Exit reject(const Invocation& given) {
  const auto tool = given.text("TOOL");
  auto admin = given.admin();
  const auto pin = admin.ask("tool.show", {{"tool", tool}});
  admin.ask("tool.pin", {{"tool", tool}, {"digest", pin.at("accepted").at("digest")}});
  return decided(tool, "rejected", "keeps its definition. Only servers that still have it get its commands");
}

Exit forget(const Invocation& given) {
  const auto tool = given.text("TOOL");
  given.admin().ask("tool.unpin", {{"tool", tool}});
  return decided(tool, "forgotten", "is no longer pinned. The next definition that is declared will be");
}

}  // namespace

void declare_tools(Menu menu) {
  auto tools = menu.group("tools", "Review the definitions that wrapped servers give their tools");
  tools.command("list", "List the pinned tools, and which are held", list);
  tools.command("show", "Print a tool's definition, and how it has changed", show)
      .argument("TOOL", "A pinned tool");
  tools.command("accept", "Pin a changed definition, and release the tool", accept)
      .argument("TOOL", "A held tool")
      .argument("DIGEST", "What `tools show` printed for the change");
  tools.command("reject", "Keep the pinned definition, and release the tool", reject)
      .argument("TOOL", "A held tool");
  tools.command("forget", "Drop the pin, so that any executor may serve the tool", forget)
      .argument("TOOL", "A pinned tool");
}

}  // namespace sealbus::cli
