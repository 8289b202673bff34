#include "policy/acceptance.hpp"

#include <fmt/format.h>

#include "policy/wording.hpp"

namespace sealbus::policy {
namespace {

/// For each reference in order, the innermost `accepts` around it at one level, or null.
void find_accepts(const Rule* rule, const Value& value, const Tags* innermost,
                  std::vector<const Tags*>& found) {
  if (rule != nullptr && rule->accepts) innermost = &*rule->accepts;
  if (value.reference != Id::none) found.push_back(innermost);
  for (const auto& child : value.children) {
    const Rule* inner = nullptr;
    if (rule != nullptr) inner = value.kind == Kind::array ? rule->items.get() : rule->field(child.key);
    find_accepts(inner, child, innermost, found);
  }
}

std::vector<const Tags*> accepts_at(const Grant& level, const Value& root) {
  std::vector<const Tags*> found;
  find_accepts(&level.args, root, nullptr, found);
  return found;
}

/// The attachments' carried tags that no argument's `accepts` admits.
Tags unadmitted(const Tool& tool, std::span<const Grant* const> narrower, const Call& call,
                const arguments::Document& document) {
  Tags left;
  if (call.attachments.empty()) return left;
  const auto by_tool = accepts_at(tool.rules, document.root);
  std::vector<std::vector<const Tags*>> by_level;
  for (const Grant* level : narrower) by_level.push_back(accepts_at(*level, document.root));

  for (const auto& attachment : call.attachments) {
    bool named = false;
    for (std::size_t index = 0; index < document.references.size(); ++index) {
      if (document.references[index]->reference != attachment.id) continue;
      named = true;
      left.add_all(by_tool[index] != nullptr ? attachment.carried.without(*by_tool[index])
                                             : attachment.carried);
      for (const auto& level : by_level) {
        if (level[index] != nullptr) left.add_all(attachment.carried.without(*level[index]));
      }
    }
    if (!named) left.add_all(attachment.carried);
  }
  return left;
}

/// A parent's text never reaches the executor, so its tags matter only where a person wants to be asked.
Tags asking_through_parents(const Tool& tool, const Call& call) {
  Tags tags = common(call.carried, tool.approval_tags);
  for (const auto& attachment : call.attachments) tags = tags.without(attachment.carried);
  return tags;
}

Denial refuse(const Tool& tool, const Call& call, const Tags& refused,
              const std::optional<Breach>& near_miss) {
  const bool own = refused.intersects(call.taint);
  std::string remedy = own ? "Call it from an agent or session that has not read such content"
                           : "Pass that message only as an argument that accepts its tags";
  // Which check a near miss failed could depend on withheld text.
  if (near_miss && call.carried.empty()) {
    remedy += fmt::format(", or pass {} as {}", requirement(*near_miss), near_miss->place);
  }
  remedy += '.';
  if (own) {
    remedy +=
        " A tag that this agent, or one upstream, remembers beyond a session stays until an operator "
        "runs `sealbus agent clear`.";
  }
  return code::taint_not_accepted(
      fmt::format("The command {} {}, which {} does not accept.", own ? "is tainted with" : "carries",
                  listing(refused.names()), tool.name),
      std::move(remedy), tool.rules.key + ".accepts");
}

}  // namespace

Acceptance accept_tags(const Tool& tool, std::span<const Grant* const> narrower, const Call& call,
                       const arguments::Document& document, Inspector& inspector) {
  Acceptance acceptance;
  Tags open = (unadmitted(tool, narrower, call, document) + call.taint + asking_through_parents(tool, call))
                  .without(tool.accepts);
  std::optional<Breach> near_miss;
  for (const auto& condition : tool.accepts_when) {
    if (!condition.tags.intersects(open)) continue;
    auto inspection = inspector.inspect(condition.args, document.root);
    if (!inspection.breach) {
      open = open.without(condition.tags);
      acceptance.conditions.emplace_back(&condition, std::move(inspection));
    } else if (!near_miss && condition.tags.includes(open.without(tool.approval_tags))) {
      near_miss = std::move(inspection.breach);
    }
  }
  const Tags refused = open.without(tool.approval_tags);
  acceptance.asking = open.without(refused);
  if (!refused.empty()) acceptance.denial = refuse(tool, call, refused, near_miss);
  return acceptance;
}

}  // namespace sealbus::policy
