#include "core/replay.hpp"

#include <utility>

#include "base/names.hpp"
#include "core/commands.hpp"
#include "core/judge.hpp"
#include "wire/runs.hpp"

namespace sealbus::core {
namespace {

void judge_again(Court& court, const state::TreePtr& tree, const state::Bodies& bodies,
                 const ReplayVisitor& visit) {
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
        judge.rule(envelope, ruling);
        // Who was listening is not in the log, and no policy decides it.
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

void replay(state::State& recorded, state::State& scratch, std::shared_ptr<const policy::Policy> candidate,
            const ReplayVisitor& visit, const std::function<void()>& between_entries) {
  Court court(scratch);
  court.policy = std::move(candidate);
  for (Id last_dispatch = Id::none; scratch.log.next() < recorded.log.next(); between_entries()) {
    const Id just_dispatched = std::exchange(last_dispatch, Id::none);
    const Id id = scratch.log.next();
    auto stored = recorded.log.entry(id).value();
    const auto& entry = stored.root<fb::Entry>();
    court.now = time_at(entry.time());
    if (entry.event_type() == fb::Event::Published) {
      const auto tree = std::make_shared<const state::Tree>(id, std::move(stored));
      judge_again(court, tree, recorded.log.bodies(*tree), visit);
      continue;
    }
    fb::EntryT native;
    entry.UnPackTo(&native);
    if (auto* handed = native.event.AsHanded()) withhold_again(court, *handed, just_dispatched);
    if (auto* dispatched = native.event.AsDispatched()) {
      dispatch_again(court, *dispatched);
      last_dispatch = Id{dispatched->command};
    }
    scratch.record(court.now, native.event);
  }
}

}  // namespace sealbus::core
