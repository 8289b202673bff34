#include <fmt/format.h>

#include "policy/loading/sections.hpp"

namespace sealbus::policy {
namespace {

Condition read_condition(const Setting& table, const Tool& tool) {
  table.allow_only({"tags", "args"});
  Condition condition{table.key(), table["tags"].tags(), read_fields(table["args"], Level::condition)};
  if (condition.tags.empty() || condition.args.fields.empty()) {
    table.error(
        "needs both tags and args",
        "List the tags and the tighter rules that admit them. Tags that need no rule belong in accepts.");
  }
  check_narrows(condition.args, tool.rules.args, table.report());
  return condition;
}

std::string read_argument_name(const Setting& setting, const Tool& tool) {
  const auto names = names_of(tool.rules.args.fields, &Rule::name);
  const auto index = setting.choice(names);
  if (!index) return {};
  if ((tool.rules.args.fields[*index].kinds & (only(Kind::string) | only(Kind::integer))) == 0) {
    setting.error("names an argument that is never text", "Name an argument that is a string or an integer.");
  }
  return names[*index];
}

void read_approvals(const Setting& table, Tool& tool) {
  tool.approval_tags = table["approval_tags"].tags();
  if (tool.accepts.intersects(tool.approval_tags)) {
    table["approval_tags"].warn("shares a tag with accepts, and a person will be asked about it",
                                "List each tag in only one of the two.");
    tool.accepts = tool.accepts.without(tool.approval_tags);
  }
  tool.approval_ttl = table["approval_ttl"].duration().value_or(tool.approval_ttl);
}

}  // namespace

Tool read_tool(const Setting& table) {
  table.allow_only({"args", "taints", "accepts", "accepts_when", "approval", "approval_tags", "approval_ttl",
                    "store", "store_key", "source_arg", "idempotent", "sensitive", "egress", "sticky",
                    "description", "min_trust"});
  Tool tool{.name = table.name(), .rules = read_grant(table, Level::tool)};
  tool.description = table["description"].text().value_or("");
  if (const auto taints = table["taints"]) tool.taints = taints.tags();
  tool.accepts = table["accepts"].tags();
  for (const auto& entry : table["accepts_when"].items())
    tool.accepts_when.push_back(read_condition(entry, tool));
  read_approvals(table, tool);
  tool.store = table["store"].identifier().value_or("");
  tool.store_key = read_argument_name(table["store_key"], tool);
  if (table["store_key"] && !table["store"]) {
    table["store_key"].error("is set without a store",
                             "Add store = \"NAME\", shared by the tools that use it.");
  }
  tool.source_arg = read_argument_name(table["source_arg"], tool);
  tool.idempotent = table["idempotent"].flag() == true;
  tool.sensitive = table["sensitive"].flag() == true;
  tool.min_trust = read_points(table["min_trust"]).value_or(0);
  tool.egress = table["egress"].flag() == true;
  tool.sticky = table["sticky"].flag() == true;
  return tool;
}

}  // namespace sealbus::policy
