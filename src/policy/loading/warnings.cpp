#include <fmt/format.h>

#include "base/names.hpp"
#include "policy/loading/meanings.hpp"
#include "policy/loading/sections.hpp"

namespace sealbus::policy {
namespace {

/// Calls `visit` with the rule and each one inside it.
template <typename Visit>
void each_rule(const Rule& rule, Visit visit) {
  visit(rule);
  if (rule.items) each_rule(*rule.items, visit);
  for (const auto& field : rule.fields) each_rule(field, visit);
}

Tags accepted_as_own(const Tool& tool) {
  Tags tags = tool.accepts;
  for (const auto& condition : tool.accepts_when) tags.add_all(condition.tags);
  return tags;
}

Tags accepted_by_reference(const Tool& tool) {
  Tags tags = accepted_as_own(tool);
  each_rule(tool.rules.args, [&](const Rule& rule) { tags.add_all(rule.accepts.value_or(Tags{})); });
  return tags;
}

/// The tags that can reach each role along topics, tool results and stores.
class Flows {
 public:
  explicit Flows(const Policy& policy) : policy_(policy) {
    for (const auto& [name, role] : policy.roles) reached_[name] = role.taints;
    for (grew_ = true; grew_;) {
      grew_ = false;
      for (const auto& [name, role] : policy.roles) spread(role);
    }
  }

  [[nodiscard]] const Tags& reaching(const Role& role) const { return reached_.at(role.name); }

 private:
  void grow(Tags& tags, const Tags& more) {
    if (tags.includes(more)) return;
    tags = tags + more;
    grew_ = true;
  }

  void spread(const Role& role) {
    Tags& reached = reached_[role.name];
    for (const auto& [name, grant] : role.tools) {
      const Tool& tool = *policy_.tool(name);
      grow(reached, tool.taints);
      if (!tool.source_arg.empty()) grow(reached, {external_tag});
      if (tool.store.empty()) continue;
      grow(stores_[tool.store], common(reached, accepted_by_reference(tool) + tool.approval_tags));
      grow(reached, stores_[tool.store]);
    }
    for (auto& [topic, tags] : topics_) {
      for (const auto& pattern : role.subscribe) {
        if (overlap(pattern, topic)) grow(reached, tags);
      }
      for (const auto& pattern : role.screen.topics) {
        if (!overlap(pattern, topic)) continue;
        grow(tags, role.screen.tags);
        grow(reached, tags);
      }
    }
    for (const auto& topic : role.publish) {
      grow(topics_[topic],
           role.declassify && is_topic(topic) ? reached.without(role.declassify->tags) : reached);
    }
  }

  const Policy& policy_;
  TextMap<Tags> reached_;
  TextMap<Tags> topics_;
  TextMap<Tags> stores_;
  bool grew_ = false;
};

/// What an injected instruction could send out of this role through this tool, if anything.
std::string leak(const Policy& policy, const Role& role, const Tool& tool, const Tags& reached,
                 const Meanings& meanings) {
  const auto passing = [&](const Tags& tags, const Tags& accepted) {
    return role.observe ? tags.without(tool.approval_tags) : common(tags, accepted);
  };
  const Tags read = passing(reached.without(role.withhold), accepted_as_own(tool));
  const Tags referenced = passing(common(reached, role.withhold), accepted_by_reference(tool));
  const Tags secrets = meanings.secret(read + referenced);
  for (const auto& untrusted : meanings.untrusted(read)) {
    const Tags others = secrets.without(Tags{untrusted}.without(meanings.sensitive));
    if (!others.empty())
      return fmt::format("input tagged {} with data tagged {}", untrusted, *others.begin());
    for (const auto& [name, grant] : role.tools) {
      const Tool& source = *policy.tool(name);
      if (source.sensitive && source.taints.empty() && name != tool.name) {
        return fmt::format("input tagged {} with the untagged results of {}", untrusted, name);
      }
    }
  }
  return {};
}

void warn_of_leaks(const Policy& policy, Report& report) {
  if (std::ranges::none_of(policy.tools, [](const auto& entry) { return entry.second.egress; })) return;
  const Flows flows(policy);
  const Meanings meanings(policy);
  for (const auto& [role_name, role] : policy.roles) {
    for (const auto& [name, grant] : role.tools) {
      const Tool& tool = *policy.tool(name);
      if (!tool.egress || tool.rules.always_asks || grant.always_asks) continue;
      const auto combination = leak(policy, role, tool, flows.reaching(role), meanings);
      if (combination.empty()) continue;
      report.warn(
          grant.line,
          fmt::format("Role {} can combine untrusted {}, which may be secret, and send it out through the "
                      "egress tool {}.",
                      role_name, combination, name),
          "Move one of the tags to the tool's approval_tags, withhold the untrusted one, or split the role.");
    }
  }
}

void warn_of_unheard_holds(const Policy& policy, Report& report) {
  Tags approved;
  for (const auto& [name, role] : policy.roles) approved.add_all(role.approves);
  const auto check = [&](const Grant& level, const std::string& tool, bool asks) {
    each_rule(level.args, [&](const Rule& rule) {
      asks = asks || rule.always_asks || !rule.approval.empty() || rule.approval_above;
    });
    if (!(asks || level.always_asks) || approved.contains(tool)) return;
    report.warn(level.line, level.key + " can ask for approval, but no role approves the tool.",
                fmt::format("Give a role approves = [\"{}\"].", tool));
  };
  for (const auto& [name, tool] : policy.tools) check(tool.rules, name, !tool.approval_tags.empty());
  for (const auto& [role_name, role] : policy.roles) {
    for (const auto& [name, grant] : role.tools) check(grant, name, false);
  }
}

/// Senders may declare a tag that nothing in the policy gives, so only a near miss is suspect.
void warn_of_misspelt_tags(const Policy& policy, Report& report) {
  Tags given = {external_tag, unscreened_tag};
  for (const auto& [name, tool] : policy.tools) given.add_all(tool.taints);
  for (const auto& [name, role] : policy.roles) given.add_all(role.taints + role.screen.tags);
  for (const auto& tag : policy.tags.without(given)) {
    if (nearest(tag, given.names()).empty()) continue;
    report.warn(report.tags.at(tag), fmt::format("No role or tool gives the tag '{}'.", tag),
                suggest(tag, given.names()));
  }
}

}  // namespace

void add_warnings(const Policy& policy, Report& report) {
  warn_of_leaks(policy, report);
  warn_of_unheard_holds(policy, report);
  warn_of_misspelt_tags(policy, report);
}

}  // namespace sealbus::policy
