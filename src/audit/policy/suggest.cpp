#include "audit/policy/suggest.hpp"

#include <fmt/format.h>

#include <sstream>

#include "audit/json_writer.hpp"
#include "audit/policy/commands.hpp"
#include "audit/policy/shape.hpp"
#include "policy/load.hpp"
#include "policy/rules/inspect.hpp"

namespace sealbus::audit {
namespace {

using arguments::Value;
using policy::Role;

constexpr std::size_t listed_failures = 20;

constexpr std::string_view preamble =
    "# A draft: the running policy, with each observing role held to the commands that it was seen to send.\n"
    "# An injected command was recorded like any other, so read every rule before you use it. Then run\n"
    "# `sealbus policy check` and `sealbus policy replay` on it.\n";

bool observes(const Role& role) { return role.observe; }

/// Whether any part of the value is a reference to this attachment.
bool passes(const Value& value, Id attachment) {
  return value.reference == attachment ||
         std::ranges::any_of(value.children, [&](const Value& child) { return passes(child, attachment); });
}

bool breaks(const policy::Rule* rule, const Value& value) {
  return rule == nullptr || policy::Inspector().inspect(*rule, value).breach.has_value();
}

void add_accepts(toml::table& table, Tags tags) {
  if (const auto* listed = table["accepts"].as_array()) {
    for (const auto& tag : *listed) tags.add(tag.value_or(""));
  }
  table.insert_or_assign("accepts", array_of(tags));
}

class Draft {
 public:
  explicit Draft(Archive& archive) : archive_(archive), running_(archive.policy), toml_(running_toml()) {}

  std::string finish() && {
    draft_arguments();
    draft_tags();
    verify();
    std::string text(preamble);
    if (!review_.empty()) text += "#\n";
    for (const auto& note : review_) text += "# REVIEW: " + note + '\n';

    JsonWriter out;
    out.object({}, [&] {
      out.text("text", text + '\n' + written() + '\n');
      out.number("commands", commands_);
      out.number("denied", denied_);
      out.list("review", review_);
    });
    return out.take();
  }

 private:
  struct ToolUse {
    /// Of every caller, because the tool's rules hold for them all.
    Shape all;
    std::set<std::string> too_narrow;
    /// Of each observing role.
    std::map<std::string, Shape> by_role;
  };

  toml::table running_toml() {
    const auto entry = archive_.state.log.entry(Id{archive_.state.views.policy.find()->id}).value();
    return toml::parse(wire::view(entry.root<fb::Entry>().event_as_PolicyLoaded()->text()));
  }

  /// Without flags the library escapes all but visible ASCII, so agents' text cannot disguise itself.
  [[nodiscard]] std::string written() const {
    std::ostringstream text;
    text << toml::toml_formatter(toml_, toml::format_flags::none);
    return text.str();
  }

  [[nodiscard]] auto loaded() const { return policy::load_policy(written(), "draft").or_throw(); }
  toml::table& tool_table(std::string_view name) { return table_at(table_at(toml_, "tools"), name); }
  toml::table& role_table(std::string_view name) { return table_at(table_at(toml_, "roles"), name); }
  toml::table& args_of(std::string_view tool) { return table_at(tool_table(tool), "args"); }

  /// Recorded values can contradict a rule that must stay, such as an approval or another role's grant.
  void attempt(const std::string& tool, const std::function<void()>& change) {
    auto before = std::pair(toml_, review_);
    change();
    if (policy::load_policy(written(), "draft")) return;
    std::tie(toml_, review_) = std::move(before);
    review_.insert(fmt::format(
        "Rules that fit the commands to {} would contradict others in the policy, and are left out.", tool));
  }

  void draft_arguments() {
    std::map<std::string, ToolUse> tools;
    visit_commands(archive_, observes, [&](const PastCommand& command) {
      ++commands_;
      const auto& arguments = command.arguments.root;
      auto& use = tools[command.tool.name];
      use.by_role[command.role.name].add(arguments);
      use.all.add(arguments);
      for (const auto& argument : arguments.children) {
        if (use.too_narrow.size() < limits::scope_rules &&
            breaks(command.tool.rules.args.field(argument.key), argument)) {
          use.too_narrow.emplace(argument.key);
        }
      }
    });
    if (commands_ == 0) {
      throw Error(
          code::not_found("No role with `observe = true` has sent a command.",
                          "Set it on a role, reload the policy, and let its agents work for a while."));
    }
    const auto shares_a_tool = [&](const Role& role) {
      return !role.observe &&
             std::ranges::any_of(tools, [&](const auto& use) { return role.tools.contains(use.first); });
    };
    visit_commands(archive_, shares_a_tool, [&](const PastCommand& command) {
      const auto use = tools.find(command.tool.name);
      if (use != tools.end() && !breaks(&command.tool.rules.args, command.arguments.root)) {
        use->second.all.add(command.arguments.root);
      }
    });
    for (const auto& [name, role] : running_.roles) {
      if (role.observe) stop_observing(role, tools);
    }
    for (const auto& used : tools) {
      attempt(used.first, [&] {
        widen_tool(used.first, used.second);
        for (const auto& [role, shape] : used.second.by_role) narrow_grant(role, used.first, shape);
      });
    }
  }

  void widen_tool(const std::string& name, const ToolUse& use) {
    auto& rules = args_of(name);
    const toml::table before = rules;
    use.all.draft_members(rules, nullptr,
                          [&](const std::string& argument) { return use.too_narrow.contains(argument); });
    if (rules == before) return;
    review_.insert(fmt::format("tools.{}.args refused some recorded commands and is rewritten{}.", name,
                               also_for(name)));
  }

  void stop_observing(const Role& role, const std::map<std::string, ToolUse>& tools) {
    auto& table = role_table(role.name);
    table.erase("observe");
    // Tables that were written on one line would now make a very long one.
    for (auto* level : {&table, &table_at(table, "tools")}) level->is_inline(false);
    for (const auto& [tool, grant] : role.tools) {
      const auto use = tools.find(tool);
      if (use != tools.end() && use->second.by_role.contains(role.name)) continue;
      table_at(table, "tools").erase(tool);
      review_.insert(fmt::format("Role {} never called {}, and loses that grant.", role.name, tool));
    }
  }

  void narrow_grant(const std::string& role, const std::string& tool, const Shape& seen) {
    auto& grant = table_at(table_at(role_table(role), "tools"), tool);
    grant.is_inline(false);
    seen.draft_members(table_at(grant, "args"), &args_of(tool));
  }

  /// A tag is accepted only together with the arguments that it came with, or only in the reference that had
  /// it.
  void draft_tags() {
    const auto so_far = loaded();
    std::map<std::pair<std::string, std::vector<std::string>>, Shape> conditions;
    visit_commands(archive_, observes, [&](const PastCommand& command) {
      if (code::taint_not_accepted != command.decide(*so_far).why.code) return;
      const auto known = command.tool.accepts + command.tool.approval_tags;
      auto own = command.message.ruling().taint;
      for (const auto& attachment : command.attachments) {
        if (!passes(command.arguments.root, attachment.id)) own.add_all(attachment.carried);
        for (const auto& argument : command.arguments.root.children) {
          if (passes(argument, attachment.id))
            accept_in(command, argument.key, attachment.carried.without(known));
        }
      }
      own = own.without(known);
      if (!own.empty()) conditions[{command.tool.name, own.names()}].add(command.arguments.root);
    });
    for (const auto& seen : conditions) {
      const auto& tool = seen.first.first;
      attempt(tool, [&] { accept_when(tool, Tags(seen.first.second), seen.second); });
    }
  }

  void accept_in(const PastCommand& command, std::string_view argument, const Tags& tags) {
    const auto& tool = command.tool.name;
    if (tags.empty() || !args_of(tool).contains(argument)) return;
    auto& grant = table_at(table_at(role_table(command.role.name), "tools"), tool);
    for (auto* level : {&tool_table(tool), &grant}) {
      auto& rule = table_at(table_at(*level, "args"), argument);
      if (level != &grant || rule.contains("accepts")) add_accepts(rule, tags);
    }
    flag(tool, tags, "by reference in an argument");
  }

  void accept_when(const std::string& tool, const Tags& tags, const Shape& shape) {
    toml::table condition{{"tags", array_of(tags)}};
    auto& rules = table_at(condition, "args");
    shape.draft_members(rules, &args_of(tool));
    if (rules.empty()) {
      add_accepts(tool_table(tool), tags);
      return flag(tool, tags, "on every command, as it came with no argument to narrow");
    }
    tool_table(tool)
        .emplace<toml::array>("accepts_when")
        .first->second.as_array()
        ->push_back(std::move(condition));
    flag(tool, tags, "through accepts_when");
  }

  void flag(const std::string& tool, const Tags& tags, std::string_view how) {
    for (const auto& tag : tags) {
      const auto gives_secret = [&](const auto& other) {
        return other.second.sensitive && other.second.taints.contains(tag);
      };
      const bool is_secret = tag != external_tag && std::ranges::any_of(running_.tools, gives_secret);
      review_.insert(fmt::format("tools.{} now accepts the {} tag {} {}{}.", tool,
                                 is_secret ? "SECRET" : "UNTRUSTED", tag, how, also_for(tool)));
    }
  }

  /// Names the roles that a change to the tool touches although they were not observed.
  [[nodiscard]] std::string also_for(const std::string& tool) const {
    std::set<std::string> roles;
    for (const auto& [name, role] : running_.roles) {
      if (!role.observe && role.tools.contains(tool)) roles.insert(name);
    }
    return roles.empty() ? "" : fmt::format(", also for {}", fmt::join(roles, ", "));
  }

  void verify() {
    const auto draft = loaded();
    std::vector<std::string> ids;
    visit_commands(archive_, observes, [&](const PastCommand& command) {
      if (command.decide(*draft).outcome != policy::Outcome::denied) return;
      if (++denied_ <= listed_failures) ids.push_back(to_string(command.message.id()));
    });
    if (denied_ == 0) return;
    review_.insert(fmt::format("No rule could be drafted for {} of the commands, which stay denied: {}{}.",
                               denied_, fmt::join(ids, ", "), denied_ > ids.size() ? " and more" : ""));
  }

  Archive& archive_;
  const policy::Policy& running_;
  toml::table toml_;
  /// These become comments, so they hold only ids and the policy's own names.
  std::set<std::string> review_;
  std::size_t commands_ = 0;
  std::size_t denied_ = 0;
};

}  // namespace

std::string suggest_policy(Archive& archive, const Request& /*request*/) { return Draft(archive).finish(); }

}  // namespace sealbus::audit
