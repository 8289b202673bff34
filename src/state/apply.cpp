#include "state/apply.hpp"

#include <algorithm>

#include "state/alerts.hpp"
#include "state/keyring.hpp"
#include "state/tallies.hpp"
#include "wire/runs.hpp"

namespace sealbus::state {
namespace {

class Applier {
 public:
  Applier(State& state, Id id, Time time) : state_(state), views_(state.views), id_(id), time_(time) {}

  void operator()(const fb::PolicyLoadedT& /*event*/) { views_.policy.edit().id = raw(id_); }

  void operator()(const fb::AgentEnrolledT& event) { views_.agents.edit(event.agent).role = event.role; }

  // Its keys expire rather than being revoked, so what it has already sent is still delivered.
  void operator()(const fb::AgentRemovedT& event) {
    auto& agent = views_.agents.edit(event.agent);
    agent.role.clear();
    for (const auto key : agent.keys) retire_key(views_.keys.edit(key), time_);
  }

  void operator()(const fb::AgentClearedT& event) {
    auto& agent = views_.agents.edit(event.agent);
    note_clearing(agent, event);
    state_.indexes.add_clearing(id_);
    agent.exposure.clear();
    agent.sessionless.clear();
    agent.has_received = false;
    agent.cleared = raw(id_);
  }

  void operator()(const fb::KeyRetiredT& event) {
    retire_key(views_.keys.edit(event.key), time_at(event.expires));
  }
  void operator()(const fb::KeyInformedT& event) {
    views_.keys.edit(event.key).successions = event.successions;
  }

  void operator()(const fb::StoreClearedT& event) {
    state_.indexes.add_clearing(id_);
    views_.stores.erase_all(event.store);
  }

  void operator()(const fb::QueueOpenedT& event) {
    views_.queues.edit(id_) = {{},          event.role,   event.group, event.pattern,
                               event.owner, event.cursor, {},          event.creator};
    note_screen(views_, id_, event);
  }
  void operator()(const fb::QueueAdvancedT& event) { views_.queues.edit(event.queue).cursor = event.cursor; }
  void operator()(const fb::QueueClosedT& event) { close_queue(state_, Id{event.queue}); }

  void operator()(const fb::HandedT& event) {
    expose_receiver(state_, id_, event);
    state_.indexes.add_handover(event.agent, id_);
    if (event.queue != 0) lease(views_.queues.edit(event.queue), event);
    if (event.call != 0) collect_answer(state_, Id{event.call});
  }

  void operator()(const fb::SettledT& event) { settle(views_.queues.edit(event.queue), event); }

  void operator()(const fb::BuriedT& event) {
    auto& queue = views_.queues.edit(event.queue);
    forget(queue, event.messages);
    wire::for_each_id(event.messages, [&](Id message) {
      views_.dead_letters.edit(message, event.queue) = {
          {}, queue.role, queue.group, queue.pattern, event.deliveries, raw(time_)};
    });
  }

  void operator()(const fb::RevivedT& event) {
    views_.dead_letters.erase(event.message, event.queue);
    requeue(views_.queues.edit(event.queue), {{event.message, event.message + 1}});
  }

  void operator()(const fb::QuarantinedT& event) { begin_quarantine(views_, id_, time_, event); }
  void operator()(const fb::ReleasedT& event) { end_quarantine(views_, id_, event); }
  void operator()(const fb::ParkedT& event) { park(state_, event); }
  void operator()(const fb::ResumedT& event) { resume(state_, event); }
  void operator()(const fb::ScreenedT& event) { forget(views_.queues.edit(event.queue), event.messages); }

  void operator()(const fb::SessionOpenedT& event) {
    auto& session = views_.sessions.edit(event.session);
    session.opener = event.opener;
    session.parent = event.parent;
    session.expires = event.expires;
    session.max_commands = event.max_commands;
    session.opened = raw(id_);
    views_.members.edit(event.session, event.opener);
    add_open_session(state_.storage, Id{event.session}, session);
  }
  void operator()(const fb::SessionClosedT& event) {
    auto& session = views_.sessions.edit(event.session);
    session.closed = true;
    remove_open_session(state_.storage, Id{event.session}, session);
  }

  void operator()(const fb::ApprovedT& event) {
    auto& call = views_.calls.edit(event.command);
    call.approval = std::make_unique<fb::ApprovedT>(event);
    call.stage = fb::Stage::queued;
  }

  void operator()(const fb::DispatchedT& event) {
    start_call(state_, event);
    expose_store(state_, event);
  }
  void operator()(const fb::RequeuedT& event) { views_.calls.edit(event.command).stage = fb::Stage::queued; }
  void operator()(const fb::WithdrawnT& event) { collect_answer(state_, Id{event.command}); }

  void operator()(const fb::ToolDeclaredT& event) {
    views_.declarations.edit(event.tool, event.stream).digest = event.definition->digest;
    auto& pin = views_.pins.edit(event.tool);
    if (pin.accepted && pin.accepted->digest == event.definition->digest) {
      if (state_.log.horizon.is_erased(Id{pin.accepted->order}))
        pin.accepted->order = event.definition->order;
      return;
    }
    (pin.accepted ? pin.changed : pin.accepted) = std::make_unique<fb::DefinitionT>(*event.definition);
  }

  void operator()(const fb::ToolPinnedT& event) {
    views_.pins.erase(event.tool);
    if (!event.definition) return;
    views_.pins.edit(event.tool).accepted = std::make_unique<fb::DefinitionT>(*event.definition);
  }

  void operator()(const fb::TaggedT& event) { state_.log.amend(id_, event); }
  void operator()(const fb::ExposedT& event) { expose_late(state_, event); }

  void operator()(const fb::RecallOpenedT& event) { open_recall(state_, time_, event); }
  void operator()(const fb::RecallAppliedT& event) {
    auto& recall = views_.recalls.edit(event.recall);
    recall.stage = fb::RecallStage::applied;
    recall.applied = raw(id_);
  }
  void operator()(const fb::RecallLiftedT& event) { lift_recall(state_, time_, Id{event.recall}); }

  void operator()(const fb::ResetAskedT& event) {
    for (const auto& agent : event.agents) views_.agents.edit(agent).reset_asked = raw(id_);
  }
  void operator()(const fb::ResetUndoneT& event) {
    auto& agent = views_.agents.edit(event.agent);
    undo_reset(agent);
    agent.reset_asked = raw(id_);
  }

  void operator()(const fb::IdsSkippedT& event) { state_.log.skip_to(Id{event.next}); }
  void operator()(const fb::EpochStartedT& event) { start_epoch(state_, id_, time_, event); }
  void operator()(const fb::CommandsResumedT& /*event*/) { views_.epoch.edit().is_paused = false; }
  void operator()(const fb::AgentExposedT& event) { expose_agent(state_, event); }
  void operator()(const fb::StoreExposedT& event) { expose_store(state_, event); }
  void operator()(const fb::KeySpentT& event) {
    views_.idempotency.edit(event.caller, event.tool, event.key).id = event.command;
  }

 private:
  State& state_;
  Views& views_;
  Id id_;
  Time time_;
};

}  // namespace

void apply_event(State& state, Id id, Time time, const fb::EventUnion& event) {
  Applier apply(state, id, time);
  // clang-format off
  switch (event.type) {
    case fb::Event::AlertRaised:   return note_alert(state.views, id, time, *event.AsAlertRaised());
    case fb::Event::AlertAcknowledged: return close_alert(state.views, time, *event.AsAlertAcknowledged());
    case fb::Event::TrustChanged:  return note_trust(state.views, time, *event.AsTrustChanged());
    case fb::Event::PolicyLoaded:  return apply(*event.AsPolicyLoaded());
    case fb::Event::AgentEnrolled: return apply(*event.AsAgentEnrolled());
    case fb::Event::AgentRemoved:  return apply(*event.AsAgentRemoved());
    case fb::Event::AgentCleared:  return apply(*event.AsAgentCleared());
    case fb::Event::KeyAdded:      return add_key(state.views, id, time, *event.AsKeyAdded());
    case fb::Event::KeyReissued:   return reissue_key(state.views, *event.AsKeyReissued());
    case fb::Event::KeyInformed:   return apply(*event.AsKeyInformed());
    case fb::Event::RotationAsked: return ask_rotation(state.views, *event.AsRotationAsked());
    case fb::Event::Succeeded:     return add_succession(state.views, *event.AsSucceeded());
    case fb::Event::KeyRetired:    return apply(*event.AsKeyRetired());
    case fb::Event::KeyRevoked:    return revoke_key(state.views, event.AsKeyRevoked()->key);
    case fb::Event::StoreCleared:  return apply(*event.AsStoreCleared());
    case fb::Event::IdsSkipped:    return apply(*event.AsIdsSkipped());
    case fb::Event::EpochStarted:  return apply(*event.AsEpochStarted());
    case fb::Event::CommandsResumed:       return apply(*event.AsCommandsResumed());
    case fb::Event::AgentExposed:  return apply(*event.AsAgentExposed());
    case fb::Event::StoreExposed:  return apply(*event.AsStoreExposed());
    case fb::Event::KeySpent:      return apply(*event.AsKeySpent());
    case fb::Event::QueueOpened:   return apply(*event.AsQueueOpened());
    case fb::Event::QueueAdvanced: return apply(*event.AsQueueAdvanced());
    case fb::Event::QueueClosed:   return apply(*event.AsQueueClosed());
    case fb::Event::Handed:        return apply(*event.AsHanded());
    case fb::Event::Settled:       return apply(*event.AsSettled());
    case fb::Event::Buried:        return apply(*event.AsBuried());
    case fb::Event::Revived:       return apply(*event.AsRevived());
    case fb::Event::Quarantined:   return apply(*event.AsQuarantined());
    case fb::Event::Released:      return apply(*event.AsReleased());
    case fb::Event::Parked:        return apply(*event.AsParked());
    case fb::Event::Resumed:       return apply(*event.AsResumed());
    case fb::Event::Screened:      return apply(*event.AsScreened());
    case fb::Event::SessionOpened: return apply(*event.AsSessionOpened());
    case fb::Event::SessionClosed: return apply(*event.AsSessionClosed());
    case fb::Event::Approved:      return apply(*event.AsApproved());
    case fb::Event::Dispatched:    return apply(*event.AsDispatched());
    case fb::Event::Requeued:      return apply(*event.AsRequeued());
    case fb::Event::Tagged:        return apply(*event.AsTagged());
    case fb::Event::Withdrawn:     return apply(*event.AsWithdrawn());
    case fb::Event::ToolDeclared:  return apply(*event.AsToolDeclared());
    case fb::Event::ToolPinned:    return apply(*event.AsToolPinned());
    case fb::Event::Exposed:       return apply(*event.AsExposed());
    case fb::Event::RecallOpened:  return apply(*event.AsRecallOpened());
    case fb::Event::RecallApplied: return apply(*event.AsRecallApplied());
    case fb::Event::RecallLifted:  return apply(*event.AsRecallLifted());
    case fb::Event::ResetAsked:    return apply(*event.AsResetAsked());
    case fb::Event::ResetUndone:   return apply(*event.AsResetUndone());
    case fb::Event::Erased:        return erase_message(state, *event.AsErased());
    case fb::Event::Lapsed:        return lapse(state, *event.AsLapsed());
    case fb::Event::Expired:       return expire(state, *event.AsExpired());
    case fb::Event::Published:  // applied message by message, in State::publish
    case fb::Event::Refused:
    case fb::Event::StreamOpened:
    case fb::Event::NONE:          return;
  }
  // clang-format on
}

}  // namespace sealbus::state
