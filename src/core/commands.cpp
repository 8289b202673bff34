#include "core/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/epochs.hpp"
#include "core/pins.hpp"
#include "core/quarantine.hpp"
#include "core/recall/blocking.hpp"
#include "core/watch/trust.hpp"
#include "policy/permissions.hpp"
#include "state/calls.hpp"
#include "state/keyring.hpp"

namespace sealbus::core {
namespace {

using state::Verdict;

/// Keeps alive all that a policy::Call points to.
class Evidence {
 public:
  Evidence(Court& court, const wire::Header& header, std::string_view arguments, const state::Ruling& ruling)
      : header_(header),
        arguments_(arguments),
        ruling_(ruling),
        scopes_(court.sessions.scopes(ruling.session)) {
    for (const auto& scope : scopes_) scope_pointers_.push_back(scope.get());
    for (const auto& binding : header.attachments()) {
      const Id id{binding.id()};
      const auto tree = court.state.log.tree(id);
      const auto tags = tree->ruling(state::leaf_of(id)).all_tags();
      attachments_.push_back({id,
                              bodies_.emplace_back(court.state.log.bodies(*tree)).payload(state::leaf_of(id)),
                              tags.without(tags.without(ruling.carried))});
    }
  }

  Evidence(Court& court, const state::Logged& command)
      : Evidence(court, command.header(), {}, command.ruling()) {
    arguments_ = bodies_.emplace_back(court.state.log.bodies(*command.tree)).payload(command.leaf);
  }

  [[nodiscard]] policy::Call call(const policy::Role& role) const {
    return {role,         header_.subject(), arguments_, ruling_.taint, ruling_.carried,
            attachments_, scope_pointers_};
  }

 private:
  wire::Header header_;
  std::string_view arguments_;
  const state::Ruling& ruling_;
  std::vector<std::shared_ptr<const policy::Scope>> scopes_;
  std::vector<const policy::Scope*> scope_pointers_;
  std::vector<state::Bodies> bodies_;
  std::vector<policy::Attachment> attachments_;
};

Denial awaiting_approval(Id command, Denial why) {
  return code::awaiting_approval(
      std::move(why.reason),
      fmt::format(
          "Have an approver run `sealbus approvals approve {}`, then repeat the call to collect the result.",
          raw(command)),
      std::move(why.rule));
}

/// The earlier command that this one repeats, or Id::none.
Result<Id> find_original(Court& court, const policy::Tool& tool, const state::Envelope& command) {
  auto& views = court.state.views;
  const auto fingerprint = state::fingerprint_of(command);
  const auto key = command.header.idempotency_key();

  if (const auto* keyed = key.empty() ? nullptr : views.idempotency.find(command.sender, tool.name, key)) {
    const auto* call = views.calls.find(keyed->id);
    if (call == nullptr && !court.state.log.horizon.is_trimmed(Id{keyed->id}))
      return key_spent_by(Id{keyed->id});
    const bool never_ran = call != nullptr && call->stage == fb::Stage::answered && call->dispatches == 0;
    if (!never_ran && (call == nullptr || call->fingerprint.empty())) {
      return code::idempotency_conflict(
          fmt::format("Command {} ran under this idempotency key, and has since been erased or trimmed.",
                      keyed->id),
          "Use a new key only if the tool should run again.");
    }
    if (!never_ran && call->fingerprint == fingerprint) return Id{keyed->id};
    if (!never_ran) {
      return code::idempotency_conflict(
          fmt::format("Command {} used this idempotency key with other arguments or in another session.",
                      keyed->id),
          "Repeat the call exactly, or use a new key.");
    }
  }
  if (const auto* held = views.holds.find(command.sender, fingerprint)) {
    // An expired hold is asked for anew, and last week's result does not answer today's call.
    const auto& call = *views.calls.find(held->id);
    const Time stale = time_at(call.deadline) + (call.dispatches > 0 ? tool.approval_ttl : Duration::zero());
    if (call.stage == fb::Stage::running || court.now < stale) return Id{held->id};
  }
  return Id::none;
}

void join(Court& court, Id original, state::Ruling& ruling) {
  ruling.verdict = Verdict::joined;
  ruling.joined = original;
  if (court.state.views.calls.find(original)->stage != fb::Stage::held) return;
  const auto tree = court.state.log.tree(original);
  ruling.why = tree ? tree->ruling(state::leaf_of(original)).why
                    : awaiting_approval(original, {.reason = "The same command is already held."});
}

bool has_valid_key(Court& court, std::string_view agent) {
  return std::ranges::any_of(court.state.views.agents.find(agent)->keys, [&](std::uint64_t id) {
    return state::key_state(court.state, *court.state.views.keys.find(id), court.now) <=
           state::KeyState::lapsed;
  });
}

std::optional<Denial> check_keys(Court& court, const state::Logged& command, const fb::CallT& call) {
  bool revoked = court.state.is_revoked(command.tree->seal().key) ||
                 (call.approval && court.state.is_revoked(identity::KeyId{call.approval->key}));
  for (const auto& binding : command.header().attachments()) {
    revoked = revoked || court.state.is_revoked(court.state.log.tree(Id{binding.id()})->seal().key);
  }
  if (revoked) {
    return code::key_revoked("A key that signed the command, an attachment or the approval has been revoked.",
                             "Call again with valid keys.");
  }
  if (call.approval && !has_valid_key(court, call.caller)) {
    return code::key_expired("The caller's keys expired while the command was held.",
                             "Call again with a new key.");
  }
  return std::nullopt;
}

std::optional<Denial> check_attachments(Court& court, const state::Logged& command) {
  for (const auto& binding : command.header().attachments()) {
    if (!court.state.log.horizon.is_erased(Id{binding.id()})) continue;
    return code::erased(fmt::format("The command's attachment {} has expired or been erased.", binding.id()),
                        "Call again without it.");
  }
  return std::nullopt;
}

bool is_approved(Court& court, const fb::CallT& call) {
  const auto* approver = call.approval ? court.role_of(call.approval->approver) : nullptr;
  return approver != nullptr && !policy::check_approve(*approver, call.tool);
}

fb::DispatchedT terms_from(const policy::Tool& tool, Id command, policy::Decision& decision) {
  return {.command = raw(command),
          .taints = tool.taints.names(),
          .store = tool.store,
          .store_key = std::move(decision.store_key),
          .source = std::move(decision.source),
          .sticky = tool.sticky};
}

}  // namespace

std::optional<Denial> rule_on_command(Court& court, const policy::Role& role, const state::Envelope& command,
                                      state::Ruling& ruling) {
  if (auto denial = check_not_quarantined(court.state, command.sender)) return denial;
  if (auto denial = check_attachments_free(court.state, command.header, command.id)) return denial;
  if (auto denial = policy::check_grant(*court.policy, role, command.header.subject())) return denial;
  if (role.requires_session && ruling.session == Id::none) {
    return code::session_required(fmt::format("Role {} may call tools only within a session.", role.name),
                                  "Name the session of the task, or a parent that is in it.",
                                  fmt::format("roles.{}.requires_session", role.name));
  }
  const auto& tool = *court.policy->tool(command.header.subject());

  // Before the gate: a retry runs nothing, and the first result may itself have tainted the caller.
  const auto original = find_original(court, tool, command);
  if (!original) return original.denial();
  if (*original != Id::none) {
    join(court, *original, ruling);
    return std::nullopt;
  }

  if (auto denial = check_pin(court, tool.name)) return denial;
  if (auto denial = check_recalls(court, command.header, command.payload, ruling)) return denial;
  auto decision =
      policy::decide(*court.policy, Evidence(court, command.header, command.payload, ruling).call(role));
  if (decision.outcome == policy::Outcome::denied) return std::move(decision.why);
  if (auto denial = check_trust(court, tool, command.sender)) return denial;
  const bool held = decision.outcome == policy::Outcome::held;
  if (auto denial = court.sessions.check_budgets(ruling.session, tool.name, held)) return denial;

  if (held) {
    ruling.verdict = Verdict::held;
    ruling.why = awaiting_approval(command.id, std::move(decision.why));
    ruling.held_until = court.now + tool.approval_ttl;
    if (ruling.session != Id::none) {
      ruling.held_until = std::min(ruling.held_until, time_at(court.sessions.row(ruling.session).expires));
    }
  } else if (decision.outcome == policy::Outcome::observed) {
    ruling.verdict = Verdict::observed;
    ruling.why = std::move(decision.why);
  } else {
    ruling.why.rule = std::move(decision.why.rule);
  }
  return std::nullopt;
}

std::optional<Denial> check_quarantines(Court& court, const state::Logged& command) {
  const auto& call = *court.state.views.calls.find(command.id());
  if (auto denial = check_not_quarantined(court.state, call.caller)) return denial;
  if (call.approval && state::is_quarantined(court.state, call.approval->approver)) {
    return code::quarantined(
        fmt::format("The command's approver, {}, is quarantined.", call.approval->approver),
        "Call again, to ask another approver.");
  }
  return check_attachments_free(court.state, command.header(), command.id());
}

Result<Release> release(Court& court, const state::Logged& command) {
  const auto& call = *court.state.views.calls.find(command.id());
  const auto* role = court.role_of(call.caller);
  if (role == nullptr) return lacks_role(call.caller);
  if (auto denial = check_recalls(court, command)) return *denial;
  if (auto denial = check_keys(court, command, call)) return *denial;
  if (auto denial = check_attachments(court, command)) return *denial;
  if (auto denial = check_pin(court, call.tool)) return *denial;
  if (auto denial = check_quarantines(court, command)) return *denial;
  if (auto denial = court.sessions.check_open(Id{call.session}, court.now)) return *denial;

  auto decision = policy::decide(*court.policy, Evidence(court, command).call(*role));
  const bool lacks_approval = decision.outcome == policy::Outcome::held && !is_approved(court, call);
  const bool lacks_session = role->requires_session && call.session == 0;
  if (lacks_session) decision.why.rule = fmt::format("roles.{}.requires_session", role->name);
  if (decision.outcome == policy::Outcome::denied || lacks_approval || lacks_session) {
    // This becomes a notice, so it takes the rule's name and none of the gate's words about the arguments.
    return code::policy_changed("The policy changed while the command waited, and no longer lets it run.",
                                "Call again to see why.", std::move(decision.why.rule));
  }
  if (call.dispatches > 0 && !court.policy->tool(call.tool)->idempotent)
    return code::policy_changed("The tool is no longer idempotent.",
                                "Check its effects before you call again.");
  if (auto denial = check_trust(court, *court.policy->tool(call.tool), call.caller)) return *denial;
  return Release{terms_from(*court.policy->tool(call.tool), command.id(), decision),
                 std::move(decision.paths)};
}

fb::DispatchedT terms_of(Court& court, const state::Logged& command) {
  const auto* role = court.role_of(command.sender());
  const auto* tool = court.policy->tool(command.header().subject());
  auto decision = role != nullptr ? policy::decide(*court.policy, Evidence(court, command).call(*role))
                                  : policy::Decision{};
  return terms_from(tool != nullptr ? *tool : policy::Tool{}, command.id(), decision);
}

std::optional<Denial> check_redirect(Court& court, const state::Logged& command, std::string_view url) {
  const auto* role = court.role_of(command.sender());
  if (role == nullptr) return lacks_role(command.sender());
  if (auto denial = check_not_quarantined(court.state, command.sender())) return denial;
  if (auto denial = court.sessions.check_open(command.ruling().session, court.now)) return denial;
  if (auto denial = check_recalled_url(court, url)) return denial;
  if (auto denial = check_recalls(court, command)) return denial;
  if (auto denial = check_attachments(court, command)) return denial;
  return policy::check_redirect(*court.policy, Evidence(court, command).call(*role), url);
}

}  // namespace sealbus::core
