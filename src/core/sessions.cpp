#include "core/sessions.hpp"

#include <fmt/format.h>

#include "policy/load.hpp"
#include "state/calls.hpp"

namespace sealbus::core {
namespace {

// A scope can hold megabytes of compiled patterns.
constexpr std::size_t cached_scopes = 256;

Denial spent(Id session, std::string_view what, std::string rule) {
  return code::budget_spent(fmt::format("Session {} has used up its budget of {}.", raw(session), what),
                            "Open a new session, with a larger budget if the task needs one.",
                            std::move(rule));
}

}  // namespace

std::optional<Denial> Sessions::check_member(std::string_view agent, Id session) {
  if (state_.views.members.find(session, agent) != nullptr) return std::nullopt;
  return code::unknown_session(
      fmt::format("{} neither opened session {} nor was handed a message in it.", agent, raw(session)),
      "Use the session of a message that you received, or open one.");
}

std::optional<Denial> Sessions::check_open(Id session, Time now) {
  for (Id id = session; id != Id::none; id = Id{row(id).parent}) {
    if (row(id).closed || identity::has_passed(time_at(row(id).expires), now)) {
      return code::session_ended(
          fmt::format("Session {} {}.", raw(id), row(id).closed ? "was closed" : "has expired"),
          "Open a new session.");
    }
  }
  return std::nullopt;
}

std::optional<Denial> Sessions::check_budgets(Id session, std::string_view tool, bool held) {
  const auto is_spent = [](std::uint32_t used, std::optional<std::uint32_t> most) {
    return most && used >= *most;
  };
  for (const Id id : chain(session)) {
    const auto limits = scope(id);
    const auto& used = row(id);
    const auto* use = state::find_use(used, tool);
    if (is_spent(used.commands, used.max_commands) || is_spent(used.commands, limits->max_commands)) {
      return spent(id, "commands", "session.max_commands");
    }
    if (is_spent(use != nullptr ? use->calls : 0, limits->max_calls(tool))) {
      return spent(id, fmt::format("calls to {}", tool), fmt::format("session.tools.{}.max_calls", tool));
    }
    if (held && is_spent(used.approvals, limits->max_approvals)) {
      return spent(id, "approvals", "session.max_approvals");
    }
  }
  return std::nullopt;
}

std::vector<Id> Sessions::chain(Id session) {
  std::vector<Id> ids;
  for (; session != Id::none; session = Id{row(session).parent}) ids.push_back(session);
  return ids;
}

std::vector<std::shared_ptr<const policy::Scope>> Sessions::scopes(Id session) {
  std::vector<std::shared_ptr<const policy::Scope>> found;
  for (const Id id : chain(session)) found.push_back(scope(id));
  return found;
}

std::shared_ptr<const policy::Scope> Sessions::scope(Id session) {
  if (const auto cached = scopes_.find(session); cached != scopes_.end()) return cached->second;
  if (scopes_.size() >= cached_scopes) scopes_.clear();
  const auto entry = state_.log.entry(Id{row(session).opened});
  const auto text = entry ? wire::view(entry->root<fb::Entry>().event_as_SessionOpened()->scope()) : "";
  return scopes_[session] = policy::load_scope(text).or_throw();
}

}  // namespace sealbus::core
