#include "policy/permissions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "arguments/references.hpp"
#include "base/names.hpp"
#include "policy/rules/inspect.hpp"
#include "policy/wording.hpp"

namespace sealbus::policy {
namespace {

using arguments::excerpt;

bool lists(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool any_covers(const Names& patterns, std::string_view narrower) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return covers(pattern, narrower); });
}

Denial not_listed(const Code& refusal, const Role& role, std::string_view action, std::string_view name,
                  std::string_view setting, const Names& granted) {
  return refusal(fmt::format("Role {} may not {} {}.", role.name, action, excerpt(name)),
                 fmt::format("Its `{}` has {}. An operator can add to that in the policy.", setting,
                             granted.empty() ? "nothing" : listing(granted)),
                 fmt::format("roles.{}.{}", role.name, setting));
}

}  // namespace

std::optional<Denial> check_type(const Role& role, Type type) {
  if (std::ranges::find(role.types, type) != role.types.end()) return std::nullopt;
  return not_listed(code::type_not_granted, role, "publish the type", to_string(type), "types",
                    names_of(role.types, [](Type granted) { return to_string(granted); }));
}

std::optional<Denial> check_publish(const Role& role, std::string_view topic) {
  if (topic.starts_with(reserved_topic_prefix)) {
    return code::topic_not_granted(
        fmt::format("Only the broker publishes on topics that begin with '{}'.", reserved_topic_prefix),
        "Choose another topic.", fmt::format("roles.{}.publish", role.name));
  }
  if (any_covers(role.publish, topic)) return std::nullopt;
  return not_listed(code::topic_not_granted, role, "publish on", topic, "publish", role.publish);
}

std::optional<Denial> check_subscribe(const Role& role, std::string_view pattern) {
  if (pattern.starts_with(holds_topic_prefix)) {
    if (!role.approves.empty()) return std::nullopt;
    return not_listed(code::topic_not_granted, role, "subscribe to", pattern, "approves", role.approves);
  }
  if (pattern.starts_with(alerts_topic_prefix)) {
    if (role.hears_alerts) return std::nullopt;
    return code::topic_not_granted(fmt::format("Role {} may not hear alerts.", role.name),
                                   "An operator can set `hears_alerts = true` on the role.",
                                   fmt::format("roles.{}.hears_alerts", role.name));
  }
  if (any_covers(role.subscribe, pattern)) return std::nullopt;
  return not_listed(code::topic_not_granted, role, "subscribe to", pattern, "subscribe", role.subscribe);
}

std::optional<Denial> check_execute(const Role& role, std::string_view tool) {
  if (lists(role.executes, tool)) return std::nullopt;
  return not_listed(code::not_executor, role, "execute", tool, "executes", role.executes);
}

std::optional<Denial> check_approve(const Role& role, std::string_view tool) {
  if (lists(role.approves, tool)) return std::nullopt;
  return not_listed(code::not_approver, role, "approve", tool, "approves", role.approves);
}

std::optional<Denial> check_trust(const Tool& tool, std::uint32_t trust) {
  if (trust >= tool.min_trust) return std::nullopt;
  return code::trust_too_low(
      fmt::format("{} needs a trust of {}, and the caller has {}.", tool.name, tool.min_trust, trust),
      "Wait for it to recover. An operator sees why it fell with `sealbus agent show`, and can restore it "
      "with `sealbus agent pardon`.",
      fmt::format("tools.{}.min_trust", tool.name));
}

std::optional<Denial> check_screen(const Role& role, std::string_view pattern) {
  if (lists(role.screen.topics, pattern)) return std::nullopt;
  return not_listed(code::not_screener, role, "screen", pattern, "screen.topics", role.screen.topics);
}

bool declassifies(const Role& role, std::string_view topic) {
  return role.declassify && lists(role.publish, topic) && is_topic(topic);
}

std::optional<Denial> check_closed(const Role& role, std::string_view payload) {
  const auto key = fmt::format("roles.{}.declassify.fields", role.name);
  if (!role.declassify) {
    return code::not_closed(fmt::format("Role {} is no declassifier.", role.name),
                            "An operator can give it `declassify` in the policy.", key);
  }
  const Rule& fields = role.declassify->fields;
  const auto not_closed = [&](std::string reason) {
    return code::not_closed(
        std::move(reason),
        fmt::format("Publish one JSON object with the keys {}, in that order, without spaces "
                    "or needless escapes.",
                    listing(names_of(fields.fields, &Rule::name))),
        key);
  };
  const auto document = arguments::Document::read(payload);
  if (!document) return not_closed(document.denial().reason);
  if (!document->references.empty()) return not_closed("A declassified payload cannot hold a reference.");
  if (const auto breach = Inspector().inspect(fields, document->root).breach) {
    if (breach->check == Check::unknown)
      return not_closed("The payload has a field that the policy does not.");
    return code::not_closed(
        fmt::format("Field {} is missing or not one of its closed values.", breach->place),
        fmt::format("Give it {}.", requirement(*breach)), key_of(*breach));
  }
  if (payload.ends_with('\n') || payload.ends_with('\r')) {
    return code::not_closed("The payload ends with a line break, which canonical JSON does not have.",
                            "Leave it off, for instance by writing with `printf` in place of `echo`.", key);
  }
  // Spacing, order and escapes could each spell out what the fields cannot.
  if (*arguments::canonical_json(payload) != payload) return not_closed("The payload is not canonical JSON.");
  return std::nullopt;
}

}  // namespace sealbus::policy
