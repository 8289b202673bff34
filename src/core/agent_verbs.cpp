#include <fmt/format.h>

#include "base/names.hpp"
#include "core/commands.hpp"
#include "core/control.hpp"
#include "core/judge.hpp"
#include "core/keys/grants.hpp"
#include "core/notices.hpp"
#include "core/quarantine.hpp"
#include "policy/load.hpp"
#include "policy/permissions.hpp"
#include "state/provenance.hpp"

namespace sealbus::core {
namespace {

constexpr std::size_t holds_per_answer = 256;

/// The order's parent binds the command's digest, so the approver's signature covers that one command.
Id command_to_decide(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const Id command = order.command();
  const auto* call = context.state.views.calls.find(command);
  if (call == nullptr || call->stage != fb::Stage::held || context.now >= time_at(call->deadline)) {
    throw Error(code::not_held(fmt::format("Message {} is not waiting for approval.", raw(command)),
                               "See `sealbus approvals list`. A hold is decided once, and it expires."));
  }
  if (call->caller == order.link.agent) {
    throw Error(code::self_approval("An agent cannot decide on its own command.", "Ask another approver."));
  }
  const auto& role = acting_role(desk, order);
  require(policy::check_approve(role, call->tool));
  if (context.state.access(order.link.agent, context.state.log.at(command)) != state::Access::full) {
    throw Error(
        code::not_approver(fmt::format("Role {} withholds this command, so it cannot judge it.", role.name),
                           "Ask an approver who may read it.", fmt::format("roles.{}.withhold", role.name)));
  }
  return command;
}

nlohmann::json describe_hold(Context& context, const state::Logged& command, const Tags& withhold) {
  const auto& ruling = command.ruling();
  auto origins = nlohmann::json::array();
  for (const auto& tag : ruling.has_any(withhold) ? Tags{} : ruling.all_tags()) {
    const auto entry = state::entry_point(context.state.log, command, tag);
    // A source is free text, and the approver is exposed only to the command's tags. Upstream of a
    // declassifier a message can have more.
    const bool is_covered = ruling.all_tags().includes(entry.ruling().all_tags());
    origins.push_back({{"tag", tag},
                       {"message", to_string(entry.id())},
                       {"sender", entry.sender()},
                       {"source", is_covered ? entry.source() : ""}});
  }
  return {{"id", to_string(command.id())},
          {"reason", ruling.why.reason},
          {"rule", ruling.why.rule},
          {"expires_ms", raw(ruling.held_until)},
          {"origins", origins}};
}

}  // namespace

Effect open_session(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto& role = acting_role(desk, order);
  if (!role.opens_sessions) {
    throw Error(code::session_not_granted(
        fmt::format("Role {} may not open sessions.", role.name),
        "Set opens_sessions = true on the role, or use a session that you were handed.",
        fmt::format("roles.{}.opens_sessions", role.name)));
  }
  fb::SessionOpenedT opened{.session = raw(order.id),
                            .opener = order.link.agent,
                            .expires = raw(context.now + order.duration("ttl_ms"))};
  if (order.arguments.contains("max_commands"))
    opened.max_commands = order.number("max_commands", UINT32_MAX);
  if (order.arguments.contains("scope")) opened.scope = order.text("scope");
  require(policy::check_scope(*context.policy, *policy::load_scope(opened.scope).or_throw()));

  if (order.arguments.contains("parent")) {
    const Id parent = order.message("parent");
    require(context.sessions.check_member(order.link.agent, parent));
    require(context.sessions.check_open(parent, context.now));
    if (context.sessions.chain(parent).size() >= role.limits.session_depth) {
      throw Error(
          code::limit_reached(fmt::format("Sessions nest at most {} deep.", role.limits.session_depth),
                              "Open it under an earlier ancestor."));
    }
    opened.parent = raw(parent);
    opened.expires = std::min(opened.expires, context.sessions.row(parent).expires);
  }
  require(reserve_session(context, *order.link.account));
  return [&context, opened] { context.record(opened); };
}

Effect close_session(Desk& desk, const Order& order) {
  const Id session = order.message("session");
  const auto* row = desk.context.state.views.sessions.find(session);
  if (row == nullptr || (row->opener != order.link.agent &&
                         !has_grant(desk.context, order.link, identity::grant::quarantine))) {
    throw Error(
        code::unknown_session(fmt::format("{} did not open a session {}.", order.link.agent, raw(session)),
                              "Only its opener or the operator can close a session."));
  }
  return [&desk, session] {
    desk.context.record(fb::SessionClosedT{.session = raw(session)});
    desk.dispatcher.review();
  };
}

Effect approve(Desk& desk, const Order& order) {
  const fb::ApprovedT approved{.command = raw(command_to_decide(desk, order)),
                               .approver = order.link.agent,
                               .key = static_cast<std::uint64_t>(order.link.key)};
  return [&desk, approved] {
    desk.context.record(approved);
    desk.dispatcher.track(Id{approved.command});
  };
}

Effect reject(Desk& desk, const Order& order) {
  return [&desk, command = command_to_decide(desk, order), approver = order.link.agent] {
    notify_caller(
        desk.context, command,
        code::approval_rejected(fmt::format("{} rejected the command, and it did not run.", approver),
                                "Do not repeat it unchanged."));
  };
}

Effect redirect(Desk& desk, const Order& order) {
  const Id command = order.command();
  const auto* call = desk.context.state.views.calls.find(command);
  if (call == nullptr || call->stage != fb::Stage::running || call->dispatch->executor != order.link.agent) {
    throw Error(
        code::not_executor(fmt::format("{} is not running a command {}.", order.link.agent, raw(command)),
                           "Ask about a redirect while the command is in hand."));
  }
  require(check_not_quarantined(desk.context.state, order.link.agent));
  require(check_redirect(desk.context, desk.context.state.log.at(command), order.text("url")));
  return [] {};
}

Answer list_holds(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto& role = acting_role(desk, order);
  if (role.approves.empty()) {
    throw Error(code::not_approver(fmt::format("Role {} approves nothing.", role.name),
                                   "Use the key of an agent whose role has `approves`.",
                                   fmt::format("roles.{}.approves", role.name)));
  }
  const auto& held = desk.dispatcher.held();
  auto next = held.upper_bound(order.arguments.contains("after") ? order.message("after") : Id::none);
  auto holds = nlohmann::json::array();
  Cargo cargo(context, role.withhold);
  for (; next != held.end() && holds.size() < holds_per_answer && cargo.bytes() < limits::mib; ++next) {
    const auto command = context.state.log.at(*next);
    if (policy::check_approve(role, command.header().subject()) ||
        context.state.is_revoked(command.tree->seal().key)) {
      continue;
    }
    cargo.add(command);
    holds.push_back(describe_hold(context, command, role.withhold));
  }
  return {{{"holds", std::move(holds)}, {"more", next != held.end()}},
          std::make_unique<Cargo>(std::move(cargo))};
}

Answer lookup(Desk& desk, const Order& order) {
  const Id id = order.message("id");
  const auto message = desk.context.state.log.message(id);
  const auto access = message ? desk.context.state.access(order.link.agent, *message) : state::Access::none;
  if (access == state::Access::none) throw Error(unknown_message(order.link.agent, id));
  Answer answer{
      {{"digest", identity::to_hex(message->digest())}, {"session", to_string(message->ruling().session)}}};
  const auto traceparent = message->header().traceparent();
  if (access == state::Access::full && !traceparent.empty()) answer.json["traceparent"] = traceparent;
  return answer;
}

}  // namespace sealbus::core
