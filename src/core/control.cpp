#include "core/control.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/keys/verbs.hpp"

namespace sealbus::core {
namespace {

constexpr Verb verbs[] = {
    {"agent.add", true, add_agent},
    {"agent.remove", true, remove_agent},
    {"agent.clear", true, clear_agent},
    {"agent.pardon", true, pardon_agent},
    {"alerts.acknowledge", true, acknowledge_alert},
    {"agent.quarantine", true, quarantine_agent},
    {"agent.release", true, release_agent},
    {"key.rotate", true, rotate_key},
    {"key.revoke", true, revoke_key},
    {"key.renew", false, renew_key},
    {"key.status", true, nullptr, key_status},
    {"key.reissue", true, reissue_keys},
    {"fleet.rotate", true, rotate_fleet},
    {"token.add", true, add_token},
    {"token.revoke", true, revoke_token},
    {"enrol", false, enrol},
    {"operator.add", true, add_operator},
    {"operator.remove", true, remove_operator},
    {"bus.succeed", true, succeed},
    {"policy.reload", true, reload_policy},
    {"dead_letters.retry", true, retry_dead_letter},
    {"groups.list", true, nullptr, list_groups},
    {"groups.remove", true, remove_group},
    {"store.clear", true, clear_store},
    {"recall", true, open_recall, name_recall},
    {"recall.lift", true, lift_recall},
    {"recall.recover", true, recover, list_exposed},
    {"recall.exposed", true, nullptr, list_exposed},
    {"reset.begin", false, begin_reset},
    {"reset.end", false, end_reset},
    {"resume", true, resume_commands},
    {"status", true, nullptr, status},
    {"checkpoint", true, nullptr, checkpoint},
    {"erase", true, erase, foresee_erasure},
    {"retention", true, nullptr, show_retention},
    {"session.open", false, open_session},
    {"session.close", false, close_session},
    {"approve", false, approve},
    {"reject", false, reject},
    {"redirect", false, redirect},
    {"screen", false, give_verdicts},
    {"holds", false, nullptr, list_holds},
    {"lookup", false, nullptr, lookup},
    {"role", false, nullptr, describe_role},
    {"tools", false, nullptr, list_tools},
    {"withdraw", false, withdraw},
    {"tool.declare", false, declare_tool, judge_declaration},
    {"tool.list", true, nullptr, list_pins},
    {"tool.show", true, nullptr, show_pin},
    {"tool.pin", true, pin_tool},
    {"tool.unpin", true, unpin_tool},
};

constexpr Verb report{"", true};

[[noreturn]] void expected(const char* name, std::string_view what,
                           std::string_view remedy = "See docs/protocol.md.") {
  throw Error(code::invalid_input(fmt::format("`{}` must be {}.", name, what), std::string(remedy)));
}

}  // namespace

const Verb& find_verb(std::string_view name) {
  const auto* verb = std::ranges::find(verbs, name, &Verb::name);
  return verb != std::end(verbs) ? *verb : report;
}

void require(std::optional<Denial> denial) {
  if (denial) throw Error(std::move(*denial));
}

const policy::Role& role_of(Desk& desk, const Order& order) {
  const auto* role = desk.context.role_of(order.link.agent);
  if (role == nullptr) throw Error(lacks_role(order.link.agent));
  return *role;
}

std::string Order::text(const char* name) const {
  const auto value = arguments.find(name);
  if (value == arguments.end() || !value->is_string()) expected(name, "a string");
  return value->get<std::string>();
}

std::string Order::name(const char* name) const {
  auto value = text(name);
  if (!is_name(value)) expected(name, "a valid name", name_rule);
  return value;
}

Id Order::message(const char* name) const {
  const auto parsed = parse_id(text(name));
  if (!parsed) expected(name, "an id");
  return *parsed;
}

std::uint64_t Order::number(const char* name, std::uint64_t most) const {
  const auto value = arguments.find(name);
  if (value == arguments.end() || !value->is_number_unsigned() || value->get<std::uint64_t>() > most) {
    expected(name, fmt::format("a whole number from 0 to {}", most));
  }
  return value->get<std::uint64_t>();
}

bool Order::flag(const char* name) const {
  const auto value = arguments.find(name);
  if (value != arguments.end() && !value->is_boolean()) expected(name, "true or false");
  return value != arguments.end() && value->get<bool>();
}

Duration Order::duration(const char* name) const {
  return Duration(number(name, limits::longest_duration.count()));
}

Id Order::command() const {
  if (header.parents().size() != 1) expected("parents", "the one command that this is about");
  return Id{header.parents().front().id()};
}

}  // namespace sealbus::core
