#include "core/quotas/checks.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "state/tallies.hpp"

namespace sealbus::core {

std::optional<Denial> check_connection(Context& context, Account& account, std::size_t total,
                                       bool opens_stream) {
  const auto& allowed = account.limits;
  if (account.connections >= allowed.connections) {
    return over_quota(account.agent, allowed.connections, "connections", "connections",
                      "Close some, share one client between threads");
  }
  const auto most = context.policy->limits.total_connections;
  if (total >= most && account.agent != operator_name) {
    return code::quota_reached(fmt::format("The broker is at its limit of {} connections.", most),
                               "Try again later, or raise `total_connections` under [limits].",
                               "limits.total_connections");
  }
  if (!opens_stream) return std::nullopt;
  if (!account.streams.has_room(context.now, allowed.streams_per_minute, std::chrono::minutes(1))) {
    return over_quota(account.agent, allowed.streams_per_minute, "new streams a minute", "streams_per_minute",
                      "Keep one client open");
  }
  account.streams.fill(1);
  return std::nullopt;
}

std::optional<Denial> check_feed(const Link& link) {
  if (link.feeds >= limits::subscriptions_per_connection) {
    return code::limit_reached(
        fmt::format("A connection may have {} subscriptions.", limits::subscriptions_per_connection),
        "Close some, or use wildcards.");
  }
  const auto most = link.account->limits.subscriptions;
  if (link.account->feeds < most) return std::nullopt;
  return over_quota(link.agent, most, "subscriptions", "subscriptions", "Close some, use wildcards");
}

std::optional<Denial> reserve_session(Context& context, Account& account) {
  const auto most = account.limits.sessions;
  auto open = account.sessions.value_or(most);
  if (open >= most) open = state::count_open_sessions(context.state.storage, account.agent, context.now);
  account.sessions = open + 1;
  if (open < most) return std::nullopt;
  return over_quota(account.agent, most, "open sessions", "sessions", "Close sessions when their tasks end");
}

std::optional<Denial> reserve_command(const Account& account, Waiting& waiting, state::Verdict verdict) {
  using state::Verdict;
  const auto& allowed = account.limits;
  if (verdict == Verdict::held) {
    if (waiting.held >= allowed.holds) {
      return over_quota(account.agent, allowed.holds, "commands that await approval", "holds",
                        "Wait for decisions, withdraw some");
    }
    ++waiting.held;
  } else if (verdict == Verdict::allowed || verdict == Verdict::observed) {
    if (waiting.queued >= allowed.commands) {
      return over_quota(account.agent, allowed.commands, "commands that await an executor", "commands",
                        "Wait for results, start more executors");
    }
    ++waiting.queued;
  }
  return std::nullopt;
}

bool narrows_messages(const limits::PerAgent& allowed) {
  return allowed.payload < limits::payload_bytes || allowed.parents < limits::parents ||
         allowed.tags < limits::declared_tags;
}

std::optional<Denial> check_message(const limits::PerAgent& allowed, const state::Envelope& envelope) {
  const auto exceeds = [&](const std::string& limit, std::string_view key) {
    return code::too_large(
        fmt::format("A message from {} may have {}.", envelope.sender, limit),
        fmt::format("Send less, or raise `{}` under [limits] or the role's `limits`.", key),
        fmt::format("limits.{}", key));
  };
  if (envelope.payload.size() > allowed.payload)
    return exceeds("a payload of " + format_size(allowed.payload), "payload");
  if (envelope.header.parents().size() > allowed.parents)
    return exceeds(fmt::format("{} parents", allowed.parents), "parents");
  if (envelope.header.tag_count() > allowed.tags)
    return exceeds(fmt::format("{} declared tags", allowed.tags), "tags");
  return std::nullopt;
}

}  // namespace sealbus::core
