#include "core/replay.hpp"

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

void withhold_again(Court& court, fb::HandedT& handed) {
  const auto* role = court.role_of(handed.agent);
  if (role == nullptr) return;
  const auto all = wire::normalized(handed.read, handed.withheld);
  handed.read.clear();
  handed.withheld.clear();
  wire::for_each_id(all, [&](Id id) {
    const state::Logged message{court.state.log.tree(id), state::leaf_of(id)};
    const bool withheld =
        message.header().type() != Type::system_command && message.ruling().has_any(role->withhold);
    wire::append(withheld ? handed.withheld : handed.read, id);
  });
}

void dispatch_again(Court& court, fb::DispatchedT& dispatched) {
  const Id command{dispatched.command};
  auto terms = terms_of(court, {court.state.log.tree(command), state::leaf_of(command)});
  terms.executor = dispatched.executor;
  terms.holder = dispatched.holder;
  dispatched = std::move(terms);
}

}  // namespace

void replay(state::State& recorded, state::State& scratch, std::shared_ptr<const policy::Policy> candidate,
            const ReplayVisitor& visit, const std::function<void()>& between_entries) {
  Court court(scratch);
  court.policy = std::move(candidate);
  for (; scratch.log.next() < recorded.log.next(); between_entries()) {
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
    if (auto* handed = native.event.AsHanded()) withhold_again(court, *handed);
    if (auto* dispatched = native.event.AsDispatched()) dispatch_again(court, *dispatched);
    scratch.record(court.now, native.event);
  }
}

}  // namespace sealbus::core
