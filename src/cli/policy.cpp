#include <fmt/format.h>

#include "admin/operator.hpp"
#include "arguments/references.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "policy/gate.hpp"
#include "policy/load.hpp"
#include "policy/permissions.hpp"
#include "policy/wording.hpp"

namespace sealbus::cli {
namespace {

/// FILE, or the bus's own policy.
struct PolicyFile {
  explicit PolicyFile(const Invocation& given)
      : name(given.has("FILE") ? given.text("FILE") : given.bus().policy_file().lexically_normal().string()),
        text(given.has("FILE") ? read_file(name, limits::policy_bytes) : given.bus().read_policy()) {}

  [[nodiscard]] auto load() const { return policy::load_policy(text, name); }

  std::string name;
  std::string text;
};

/// Shows the warnings, and returns the findings for --json. If there is a mistake, it reports all and is
/// empty.
std::optional<Json> review(const PolicyFile& file) {
  const auto checked = policy::check_policy(file.text);
  Json result{{"file", file.name}, {"valid", checked.policy != nullptr}, {"findings", Json::array()}};
  for (const auto& [is_error, line, message, suggestion] : checked.findings) {
    result["findings"].push_back({{"line", line},
                                  {"severity", is_error ? "error" : "warning"},
                                  {"message", message},
                                  {"suggestion", suggestion}});
    if (!is_error && !wants_json())
      note(printable(fmt::format("{}:{}: warning: {} {}", file.name, line, message, suggestion)));
  }
  if (checked.policy) return result;

  const auto denial = file.load().denial();
  if (!wants_json()) throw Error(denial);
  result.update(to_json(denial));
  print_json(result);
  return std::nullopt;
}

Exit check(const Invocation& given) {
  const PolicyFile file(given);
  const auto result = review(file);
  if (!result) return Exit::usage;
  const auto warnings = result->at("findings").size();
  print_either(*result, fmt::format("{} is valid, with {} warning{}.", printable(file.name), warnings,
                                    warnings == 1 ? "" : "s"));
  return Exit::done;
}

Exit reload(const Invocation& given) {
  const PolicyFile file(given);
  auto result = review(file);
  if (!result) return Exit::usage;
  given.live_admin().ask("policy.reload", {{"text", file.text}});

  const auto listen = file.load().or_throw()->listen;
  const auto started_with = admin::recorded_listen(given.bus()).value_or(listen);
  result->update({{"reloaded", true}, {"restart_needed", listen != started_with}});
  print_either(*result, fmt::format("The broker now uses {}.", printable(file.name)));
  if (listen != started_with && !wants_json()) {
    print(printable(
        fmt::format("`listen` changed from {} to {}, which needs a restart of `sealbus serve`. Then "
                    "correct `address` in the key files on other hosts.",
                    started_with, listen)));
  }
  return Exit::done;
}

policy::Decision decision_on(const policy::Policy& rules, const policy::Role& role, const Invocation& given) {
  const Tags declared(given.texts("--taint"));
  if (const auto unknown = declared.without(rules.tags); !unknown.empty()) {
    return {policy::Outcome::denied,
            code::unknown_tag(fmt::format("The policy does not use the tag \"{}\".", *unknown.begin()),
                              fmt::format("Give one of {}.", listed(rules.tags.names())))};
  }
  const auto tool = given.text("TOOL");
  if (auto denial = policy::check_grant(rules, role, tool)) return {policy::Outcome::denied, *denial};
  const auto arguments = read_payload(given, "JSON");
  if (!arguments::referenced_ids(without_bom(arguments)).empty()) {
    throw Error(code::invalid_input("`policy explain` resolves no references, and the arguments have a $ref.",
                                    "Write the text in its place to try the argument rules."));
  }
  const auto trust =
      given.has("--trust") ? given.number("--trust", 0, policy::full_trust) : policy::full_trust;
  auto decision = policy::decide(rules, {role, tool, without_bom(arguments), declared + role.taints, Tags()});
  if (decision.outcome == policy::Outcome::denied) return decision;
  if (auto denial = policy::check_trust(*rules.tool(tool), trust)) return {policy::Outcome::denied, *denial};
  return decision;
}

Exit explain(const Invocation& given) {
  const auto rules = PolicyFile(given).load().or_throw();
  const auto name = given.text("--role");
  const auto* role = rules->role(name);
  if (role == nullptr) {
    throw Error(code::unknown_role(fmt::format("The policy has no role {}.", name),
                                   policy::suggest(name, policy::keys_of(rules->roles))));
  }
  constexpr std::pair<const char*, Exit> verdicts[] = {
      {"allowed", Exit::done}, {"observed", Exit::done}, {"held", Exit::timed_out}, {"denied", Exit::denied}};
  const auto decision = decision_on(*rules, *role, given);
  const auto [verdict, exit] = verdicts[static_cast<std::size_t>(decision.outcome)];

  Json object{{"verdict", verdict}};
  object.update(to_json(decision.why));
  const auto* tool = rules->tool(given.text("TOOL"));
  const auto min_trust = tool != nullptr ? tool->min_trust : 0;
  if (min_trust > 0) object["min_trust"] = min_trust;
  print_either(object, describe(verdict, decision.why));
  if (min_trust > 0 && exit != Exit::denied && !wants_json())
    print(fmt::format("  The caller needs a trust of {} or more. Try another with --trust.", min_trust));
  if (role->requires_session && exit != Exit::denied && !wants_json())
    print("  This assumes a session, which the role requires and whose scope may allow less.");
  return exit;
}

}  // namespace

void declare_policy(Menu menu) {
  auto group = menu.group("policy", "Check, apply and question the policy");
  group.command("check", "List a policy's mistakes and risks. It needs no broker", check)
      .optional_argument("FILE", "The policy; else the bus's sealbus.toml");
  group.command("reload", "Apply sealbus.toml to the running broker", reload);
  group.command("explain", "Name the rule that would decide a call, and exit as the call would", explain)
      .required("--role", "ROLE", "The caller's role")
      .argument("TOOL", "The tool")
      .argument("JSON", "The arguments as an object, or - to read standard input")
      .option("--trust", "SCORE", "The caller's trust; else 100")
      .repeated("--taint", "TAG", "A tag that the caller has been exposed to");
}

}  // namespace sealbus::cli
