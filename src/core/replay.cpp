#include "core/replay.hpp"

#include <algorithm>
#include <utility>

#include "base/names.hpp"
#include "core/commands.hpp"
#include "core/judge.hpp"
#include "core/replay_start.hpp"
#include "wire/runs.hpp"

namespace sealbus::core {
namespace {

/// What was removed is missing already, and an alert may repeat one that has been trimmed.
bool is_left_out(fb::Event event) {
  return event == fb::Event::Erased || event == fb::Event::Expired || event == fb::Event::AlertRaised ||
         event == fb::Event::AlertAcknowledged;
}

/// Whether its verdict rests on something that erasure or retention has taken.
bool lacks_evidence(Court& court, state::Horizon& horizon, const state::Logged& message) {
  const auto header = message.header();
  const auto* role = court.role_of(message.sender());
  const auto is_trimmed = [&](const fb::Binding& binding) { return horizon.is_trimmed(Id{binding.id()}); };
  const auto is_erased = [&](const fb::Binding& binding) { return horizon.is_erased(Id{binding.id()}); };
  const bool is_read = header.type() == Type::system_command || (role != nullptr && role->declassify);
  const Id joined = message.ruling().joined;
  const Id session = message.ruling().session;
  return (is_read && horizon.is_erased(message.id())) || (joined != Id::none && horizon.is_erased(joined)) ||
         (horizon.is_trimmed(session) && court.state.views.sessions.find(session) == nullptr) ||
         (role == nullptr && raw(horizon.first_entry()) > state::ids_per_entry) ||
         std::ranges::any_of(header.parents(), is_trimmed) ||
         std::ranges::any_of(header.attachments(), is_erased);
}

/// Returns how many of its messages kept their rulings for want of evidence.
std::size_t judge_again(Court& court, state::Log& log, const state::TreePtr& tree,
                        const ReplayVisitor& visit) {
  const auto bodies = log.bodies(*tree);
  std::size_t not_judged = 0;
  Judge judge(court, tree->seal().sender);
  court.state.publish(
      court.now, {tree->seal(), tree->headers(), bodies.column(), tree->digests()},
      [&](const state::Envelope& envelope, state::Ruling& ruling) {
        const state::Logged recorded{tree, state::leaf_of(envelope.id)};
        const auto& was = recorded.ruling();
        if (envelope.header.type() == Type::control || envelope.sender == broker_name) {
          ruling = was;
          return;
        }
        if (lacks_evidence(court, log.horizon, recorded)) {
          ++not_judged;
          ruling = was;
          return;
        }
        judge.rule(envelope, ruling);
        // Who was listening is not in the log, and a replay does not queue commands.
        if (code::quota_reached == was.why.code && ruling.verdict != state::Verdict::denied)
          ruling.deny(was.why);
        if (code::no_responders == was.why.code && ruling.verdict == state::Verdict::allowed) {
          ruling.deny(was.why);
        }
        visit(recorded, ruling);
        ruling.verdict = was.verdict;
        ruling.why = was.why;
        ruling.joined = was.joined;
        ruling.held_until = was.held_until;
        ruling.session = was.session;
      });
  return not_judged;
}

/// Attachments come with the messages that are read. Any others stay known to the agent, as references.
void attach_again(Court& court, fb::HandedT& handed, const wire::Runs& attached) {
  const auto known = wire::normalized(handed.attachments_read, handed.attachments_withheld);
  handed.attachments_read.clear();
  handed.attachments_withheld.clear();
  wire::for_each_id(wire::normalized(known, attached), [&](Id id) {
    const bool is_read =
        wire::contains(attached, id) && !court.state.is_revoked(court.state.log.at(id).tree->seal().key);
    wire::append(is_read ? handed.attachments_read : handed.attachments_withheld, id);
  });
}

/// An executor always reads the command that it has just been `dispatched`.
void withhold_again(Court& court, fb::HandedT& handed, Id dispatched) {
  const auto* role = court.role_of(handed.agent);
  if (role == nullptr) return;
  const auto all = wire::normalized(handed.read, handed.withheld);
  handed.read.clear();
  handed.withheld.clear();
  wire::Runs attached;
  wire::for_each_id(all, [&](Id id) {
    const auto message = court.state.log.at(id);
    const bool withheld = id != dispatched && message.ruling().has_any(role->withhold);
    wire::append(withheld ? handed.withheld : handed.read, id);
    if (withheld) return;
    for (const auto& attachment : message.header().attachments()) wire::append(attached, Id{attachment.id()});
  });
  attach_again(court, handed, wire::normalized(std::move(attached)));
}

void dispatch_again(Court& court, fb::DispatchedT& dispatched) {
  const auto command = court.state.log.at(Id{dispatched.command});
  auto terms = terms_of(court, command);
  terms.executor = dispatched.executor;
  terms.holder = dispatched.holder;
  // The gate reads no key or source from a command that it denies, and no key would taint the whole store.
  if (const auto* tool = court.policy->tool(command.header().subject())) {
    if (terms.store_key.empty() && !tool->store_key.empty()) terms.store_key = dispatched.store_key;
    if (terms.source.empty() && !tool->source_arg.empty()) terms.source = dispatched.source;
  }
  dispatched = std::move(terms);
}

}  // namespace

std::size_t replay(state::State& recorded, state::State& scratch,
                   std::shared_ptr<const policy::Policy> candidate, const ReplayVisitor& visit,
                   const std::function<void()>& between_entries) {
  Court court(scratch);
  court.policy = std::move(candidate);
  start_at_horizon(recorded, scratch);
  std::size_t not_judged = 0;
  for (Id last_dispatch = Id::none; scratch.log.next() < recorded.log.next(); between_entries()) {
    const Id just_dispatched = std::exchange(last_dispatch, Id::none);
    const Id id = scratch.log.next();
    auto stored = recorded.log.entry(id).value();
    const auto& entry = stored.root<fb::Entry>();
    court.now = time_at(entry.time());
    if (entry.event_type() == fb::Event::Published) {
      const auto tree = std::make_shared<const state::Tree>(id, std::move(stored));
      not_judged += judge_again(court, recorded.log, tree, visit);
      continue;
    }
    fb::EntryT native;
    entry.UnPackTo(&native);
    if (auto* handed = native.event.AsHanded()) withhold_again(court, *handed, just_dispatched);
    if (auto* dispatched = native.event.AsDispatched()) {
      if (state::is_blotted(dispatched->store_key)) dispatched->store_key.clear();
      if (!recorded.log.horizon.is_erased(Id{dispatched->command})) dispatch_again(court, *dispatched);
      last_dispatch = Id{dispatched->command};
    }
    // An empty entry keeps the ids in step.
    if (is_left_out(native.event.type)) native.event.Reset();
    scratch.record(court.now, native.event);
  }
  return not_judged;
}

}  // namespace sealbus::core
