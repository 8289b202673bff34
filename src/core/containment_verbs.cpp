#include <fmt/format.h>

#include "arguments/references.hpp"
#include "base/names.hpp"
#include "core/control.hpp"
#include "core/judge.hpp"
#include "core/quarantine.hpp"
#include "core/screening.hpp"
#include "policy/permissions.hpp"

namespace sealbus::core {
namespace {

using nlohmann::json;

[[noreturn]] void bad_verdicts() {
  throw Error(code::invalid_input(
      fmt::format("`verdicts` must list `tags` and `ids`, for at most {} messages.", limits::verdicts),
      "See docs/protocol.md."));
}

const json& array_in(const json& object, const char* name) {
  const auto value = object.find(name);
  if (value == object.end() || !value->is_array()) bad_verdicts();
  return *value;
}

Tags tags_in(const json& verdict, const policy::Role& role) {
  Tags tags;
  for (const auto& item : array_in(verdict, "tags")) {
    if (!item.is_string()) bad_verdicts();
    const auto& tag = item.get_ref<const std::string&>();
    if (!role.screen.tags.contains(tag)) {
      throw Error(code::unknown_tag(
          fmt::format("Role {} may not add the tag {}.", role.name, arguments::excerpt(tag)),
          fmt::format("Return only {}, or add the tag to the policy.", fmt::join(role.screen.tags, ", ")),
          fmt::format("roles.{}.screen.tags", role.name)));
    }
    tags.add(tag);
  }
  return tags;
}

/// Those of the verdict's messages that still wait for one. Another screener may have been quicker.
wire::Runs messages_in(const json& verdict, state::State& state, Id screen, const std::string& screener) {
  wire::Runs messages;
  for (const auto& item : array_in(verdict, "ids")) {
    const auto id = item.is_string() ? parse_id(item.get_ref<const std::string&>()) : std::nullopt;
    if (!id) bad_verdicts();
    if (!state::is_leased(*state.views.queues.find(screen), *id)) continue;
    if (state.access(screener, state.log.at(*id)) != state::Access::full)
      throw Error(unknown_message(screener, *id));
    wire::append(messages, *id);
  }
  return wire::normalized(std::move(messages));
}

}  // namespace

const policy::Role& acting_role(Desk& desk, const Order& order) {
  require(check_not_quarantined(desk.context.state, order.link.agent));
  return role_of(desk, order);
}

Effect quarantine_agent(Desk& desk, const Order& order) {
  const auto name = agent_name(order);
  known_agent(desk.context, name, true);
  const auto reason = order.arguments.contains("reason") ? order.text("reason") : "";
  if (reason.size() > limits::quarantine_reason_bytes) {
    throw Error(code::too_large(
        fmt::format("A reason has at most {} bytes.", limits::quarantine_reason_bytes), "Shorten it."));
  }
  return [&desk, name, reason] { quarantine(desk.context, name, reason, Decided::by_operator); };
}

Effect release_agent(Desk& desk, const Order& order) {
  const auto name = agent_name(order);
  known_agent(desk.context, name, true);
  const auto discard = order.arguments.value("discard", json(false));
  if (!discard.is_boolean())
    throw Error(code::invalid_input("`discard` must be true or false.", "See docs/protocol.md."));
  if (!state::is_quarantined(desk.context.state, name)) {
    throw Error(
        code::not_found(fmt::format("Agent {} is not quarantined.", name), "See `sealbus agent list`."));
  }
  return [&desk, name, discard = discard.get<bool>()] { end_quarantine(desk.context, name, discard); };
}

Effect give_verdicts(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto& role = acting_role(desk, order);
  const auto pattern = order.text("pattern");
  require(policy::check_screen(role, pattern));
  const Id screen = find_screen(context.state, role.name, pattern);

  std::vector<std::pair<wire::Runs, Tags>> verdicts;
  std::size_t count = 0;
  for (const auto& verdict : array_in(order.arguments, "verdicts")) {
    count += array_in(verdict, "ids").size();
    if (count > limits::verdicts) bad_verdicts();
    verdicts.emplace_back(messages_in(verdict, context.state, screen, order.link.agent),
                          tags_in(verdict, role));
  }
  return [&context, screen, id = order.id, verdicts = std::move(verdicts)] {
    for (const auto& [messages, tags] : verdicts) pass_screen(context, screen, messages, tags, id);
  };
}

json containment_status(Desk& desk) {
  auto& state = desk.context.state;
  auto quarantined = json::array();
  state.views.quarantines.scan([&](std::string_view key, const fb::QuarantineT& row) {
    if (row.since != 0) quarantined.push_back(state::name_at(key, 1));
  });
  auto screens = json::array();
  for (const auto& screen : state::screens(state)) {
    const Line& line = desk.topics.line(Id{screen->queue});
    screens.push_back({{"role", screen->role},
                       {"pattern", screen->pattern},
                       {"screeners", line.listeners()},
                       {"waiting", line.backlog()},
                       {"more", line.is_behind()}});
  }
  return {{"quarantined", std::move(quarantined)}, {"screens", std::move(screens)}};
}

}  // namespace sealbus::core
