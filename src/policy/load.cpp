#include "policy/load.hpp"

#include <fmt/format.h>
#include <sys/un.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "policy/loading/sections.hpp"

namespace sealbus::policy {
namespace {

bool is_endpoint(std::string_view endpoint) {
  const auto address = endpoint.substr(std::min(endpoint.size(), std::string_view("tcp://").size()));
  if (address.empty() || printable(address) != address) return false;
  if (endpoint.starts_with("ipc://")) return address.size() < sizeof(sockaddr_un::sun_path);
  const auto colon = address.rfind(':');
  if (!endpoint.starts_with("tcp://") || colon == 0 || colon == std::string_view::npos) return false;
  const auto port = address.substr(colon + 1);
  return address.find_first_of(" /") == std::string_view::npos && (port == "*" || parse_port(port));
}

std::vector<std::string> read_advertised(const Setting& list) {
  std::vector<std::string> addresses;
  for (const auto& item : list.items()) {
    const auto& address = addresses.emplace_back(item.text().value_or(std::string(default_listen)));
    if (!is_endpoint(address) || address.find('*') != std::string::npos ||
        address.starts_with("tcp://0.0.0.0:")) {
      item.error("is not an address that an agent can dial", "Write tcp://HOST:PORT or ipc://PATH.");
    }
  }
  return addresses;
}

void read_broker(const Setting& table, Policy& policy) {
  table.allow_only({"listen", "advertise", "max_deliveries"});
  policy.listen = table["listen"].text().value_or(policy.listen);
  if (!is_endpoint(policy.listen)) {
    table["listen"].error(
        "is not an endpoint",
        "Write tcp://HOST:PORT, tcp://HOST:* for any free port, or ipc://PATH (up to 107 bytes).");
  }
  policy.advertise = read_advertised(table["advertise"]);
  policy.max_deliveries = table["max_deliveries"].count(1).value_or(policy.max_deliveries);
}

std::vector<Setting> named_tables(const Setting& table) {
  auto members = table.members();
  for (const auto& member : members) {
    if (!is_name(member.name())) member.error("is not a usable name", std::string(name_rule));
  }
  return members;
}

Checked read_policy(std::string_view toml, bool with_warnings) {
  Report report;
  auto policy = std::make_shared<Policy>();
  Setting::parse(toml, limits::policy_bytes, "", report, [&](const Setting& top) {
    top.allow_only({"broker", "cluster", "detection", "limits", "retention", "roles", "tools"});
    read_broker(top["broker"], *policy);
    policy->cluster = read_cluster(top["cluster"], *policy);
    policy->limits = read_limits(top["limits"]);
    policy->retention = read_retention(top["retention"]);
    for (const auto& tool : named_tables(top["tools"])) policy->tools.emplace(tool.name(), read_tool(tool));
    for (const auto& role : named_tables(top["roles"])) {
      auto& added = policy->roles[role.name()] = read_role(role, policy->tools);
      added.limits = read_role_limits(role["limits"], policy->limits.each);
    }
    policy->detection = read_detection(top["detection"], *policy);
  });
  policy->tags = Tags(keys_of(report.tags)) + Tags{external_tag};
  if (report.failed()) policy.reset();
  if (policy && with_warnings) add_warnings(*policy, report);
  std::ranges::stable_sort(report.findings, {}, &Finding::line);
  return {std::move(policy), std::move(report.findings)};
}

std::optional<Denial> scope_denial(const Report& report) {
  if (!report.failed()) return std::nullopt;
  const Finding& first = report.findings.front();
  return code::invalid_scope(fmt::format("The scope has a mistake on line {}.", first.line),
                             first.suggestion);
}

}  // namespace

Checked check_policy(std::string_view toml) { return read_policy(toml, true); }

Result<std::shared_ptr<const Policy>> load_policy(std::string_view toml, std::string_view file_name) {
  auto checked = read_policy(toml, false);
  if (checked.policy) return std::move(checked.policy);
  Names lines;
  for (const auto& finding : checked.findings) {
    if (!finding.is_error) continue;
    lines.push_back(
        fmt::format("{}:{}: {} {}", printable(file_name), finding.line, finding.message, finding.suggestion));
  }
  return code::invalid_policy(fmt::to_string(fmt::join(lines, "\n")),
                              "Correct the file, and check it with `sealbus policy check`.");
}

Result<std::shared_ptr<const Scope>> load_scope(std::string_view toml) {
  Report report{.untrusted = true};
  Scope scope;
  Setting::parse(toml, limits::scope_bytes, "scope", report, [&](const Setting& top) {
    top.allow_only({"tools", "max_commands", "max_approvals"});
    scope.max_commands = top["max_commands"].count();
    scope.max_approvals = top["max_approvals"].count();
    if (!top["tools"]) return;
    auto& tools = scope.tools.emplace();
    for (const auto& entry : named_tables(top["tools"])) {
      if (++report.rules > limits::scope_rules) {
        return entry.error("is too much", fmt::format("A scope may have {} rules.", limits::scope_rules));
      }
      entry.allow_only({"args", "approval", "max_calls"});
      auto& grant = tools[entry.name()] = read_grant(entry, Level::grant);
      grant.max_calls = entry["max_calls"].count();
    }
  });
  if (auto denial = scope_denial(report)) return *denial;
  return std::make_shared<const Scope>(std::move(scope));
}

std::optional<Denial> check_scope(const Policy& policy, const Scope& scope) {
  if (!scope.tools) return std::nullopt;
  Report report{.untrusted = true};
  for (const auto& [name, grant] : *scope.tools) {
    const Tool* tool = policy.tool(name);
    if (tool == nullptr) {
      report.error(grant.line, {},
                   "Name only tools that the policy has. " + suggest(name, keys_of(policy.tools)));
      break;
    }
    check_names(grant.args, tool->rules.args, report);
  }
  return scope_denial(report);
}

}  // namespace sealbus::policy
