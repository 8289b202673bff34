#include "state/calls.hpp"

#include <algorithm>

#include "state/apply.hpp"
#include "state/containment.hpp"

namespace sealbus::state {
namespace {

fb::ToolUseT& edit_use(fb::SessionT& session, std::string_view tool) {
  const auto use =
      std::ranges::find_if(session.tools, [&](const auto& known) { return known->tool == tool; });
  if (use != session.tools.end()) return **use;
  return *session.tools.emplace_back(std::make_unique<fb::ToolUseT>(fb::ToolUseT{{}, std::string(tool)}));
}

void charge_sessions(Views& views, const fb::CallT& call) {
  for (auto id = call.session; id != 0;) {
    auto& session = views.sessions.edit(id);
    ++session.commands;
    if (call.stage == fb::Stage::held) ++session.approvals;
    ++edit_use(session, call.tool).calls;
    id = session.parent;
  }
}

void open_call(Views& views, const Envelope& envelope, const Ruling& ruling) {
  auto& call = views.calls.edit(envelope.id);
  call.caller = envelope.sender;
  call.session = raw(ruling.session);
  if (envelope.header.type() != Type::system_command) return;

  const bool held = ruling.verdict == Verdict::held;
  const auto key = envelope.header.idempotency_key();
  call.tool = envelope.header.subject();
  call.stage = held ? fb::Stage::held : fb::Stage::queued;
  call.deadline = raw(held ? ruling.held_until : envelope.header.deadline());
  if (held || !key.empty()) call.fingerprint = fingerprint_of(envelope);
  if (held) views.holds.edit(call.caller, call.fingerprint).id = raw(envelope.id);
  if (!key.empty()) views.idempotency.edit(call.caller, call.tool, key).id = raw(envelope.id);
  views.open_calls.edit(envelope.id);
  charge_sessions(views, call);
}

/// Whether a request's reply is one that a quarantine has kept from the asker.
bool is_kept_back(State& state, const fb::CallT& request, Id id) {
  const auto reply = state.log.message(Id{request.answer});
  return reply && (is_quarantined(state, reply->sender()) || is_discarded(state, *reply->tree, id)) &&
         state.access(request.caller, *reply) == Access::none;
}

void answer_call(State& state, const Envelope& answer) {
  auto& views = state.views;
  const Id id = answer.header.answered();
  const bool is_result = answer.header.type() == Type::tool_result;
  // Only in a replay, of an answer to a call that has been trimmed.
  if (views.calls.find(id) == nullptr) return;
  // The first answer stands. But a late result replaces "outcome unknown", and a quarantined responder must
  // not silence the others.
  if (const auto& known = *views.calls.find(id); known.stage == fb::Stage::answered && !is_result) {
    if (!known.tool.empty() || is_quarantined(state, answer.sender) || !is_kept_back(state, known, id))
      return;
  }
  auto& call = views.calls.edit(id);
  call.stage = fb::Stage::answered;
  call.answer = raw(answer.id);
  call.has_result = is_result;
  if (!call.tool.empty()) views.open_calls.erase(id);
}

}  // namespace

std::string fingerprint_of(const Envelope& command) {
  const auto& header = command.header;
  const auto key = header.idempotency_key();
  auto bytes = key_of(header.subject(), header.session(), key.size(), key, header.attachments().size());
  for (const auto& attachment : header.attachments()) append_part(bytes, attachment.id());
  return identity::to_hex(wire::fingerprint(bytes.append(command.payload)));
}

const fb::ToolUseT* find_use(const fb::SessionT& session, std::string_view tool) {
  const auto use =
      std::ranges::find_if(session.tools, [&](const auto& known) { return known->tool == tool; });
  return use == session.tools.end() ? nullptr : use->get();
}

void advance_calls(State& state, const Envelope& envelope, const Ruling& ruling) {
  if (ruling.verdict == Verdict::denied || ruling.verdict == Verdict::joined) return;
  if (envelope.header.is_reply()) answer_call(state, envelope);
  if (envelope.header.is_call()) open_call(state.views, envelope, ruling);
}

void start_call(State& state, const fb::DispatchedT& dispatched) {
  auto& call = state.views.calls.edit(dispatched.command);
  call.stage = fb::Stage::running;
  call.dispatch = std::make_unique<fb::DispatchedT>(dispatched);
  ++call.dispatches;
  if (dispatched.sticky && call.session != 0) {
    edit_use(state.views.sessions.edit(call.session), call.tool).sticky_stream = dispatched.holder.stream();
  }
}

void collect_answer(State& state, Id call) {
  const auto* row = state.views.calls.find(call);
  if (row == nullptr || row->fingerprint.empty()) return;
  const auto* hold = state.views.holds.find(row->caller, row->fingerprint);
  if (hold != nullptr && hold->id == raw(call)) state.views.holds.erase(row->caller, row->fingerprint);
}

}  // namespace sealbus::state
