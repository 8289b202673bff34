#include <fmt/format.h>

#include "admin/operator.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json_text.hpp"
#include "cli/output.hpp"
#include "policy/load.hpp"

namespace sealbus::cli {
namespace {

/// Both commands read the whole log.
constexpr Duration patience = std::chrono::hours(12);

void print_changes(const nlohmann::json& answer) {
  std::vector<Row> rows = {{"ID", "SENDER", "TOOL OR TOPIC", "WAS", "WOULD BE", "CODE", "RULE"}};
  for (const auto& change : answer["changes"]) {
    const auto field = [&](const char* name) { return change.value(name, ""); };
    rows.push_back({field("id"), field("sender"), field("tool") + field("topic"), field("was"),
                    field("would_be"), field("code"), field("rule")});
  }
  if (rows.size() > 1) print_table(rows);
  if (answer["truncated"] == true) print("Only the earliest are listed. Raise --limit to see more.");
  print(fmt::format("{}{} of {} verdicts would change.", rows.size() > 1 ? "\n" : "",
                    answer["changed"].dump(), answer["messages"].dump()));
  for (const auto& total : answer["totals"]) {
    print(fmt::format("  {} from {} to {}", total["count"].dump(), total.value("was", ""),
                      total.value("would_be", "")));
  }
  if (answer["not_judged"] > 0) {
    print(fmt::format("{} more were not judged: what they rest on has expired or been erased.",
                      answer["not_judged"].dump()));
  }
}

Exit replay(const Invocation& given) {
  const auto file = given.text("FILE");
  const auto text = read_file(file, limits::policy_bytes);
  // The broker checks it too, but does not know the file's name.
  policy::load_policy(text, file).or_throw();
  nlohmann::json request{{"text", text}};
  if (given.has("--limit")) request["limit"] = given.number("--limit", 1, limits::report_items);
  const auto answer = given.admin().ask("policy.replay", request, patience);
  wants_json() ? print(visible_json(answer.dump())) : print_changes(answer);
  return Exit::done;
}

Exit suggest(const Invocation& given) {
  const auto answer = given.admin().ask("policy.suggest", nlohmann::json::object(), patience);
  if (wants_json()) {
    print(visible_json(answer.dump()));
  } else {
    output_buffer() += answer["text"].get_ref<const std::string&>();
  }
  return Exit::done;
}

}  // namespace

void declare_replay(Menu menu) {
  auto group = menu.group("policy");
  group.command("replay", "List the recorded verdicts that another policy would change", replay)
      .argument("FILE", "The candidate policy")
      .option("--limit", "N", "The most changes to list");
  group.command("suggest", "Draft least-privilege rules from what observing roles did", suggest);
}

}  // namespace sealbus::cli
