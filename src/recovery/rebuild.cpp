#include "recovery/rebuild.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "state/alerts.hpp"
#include "wire/runs.hpp"

namespace sealbus::recovery {
namespace {

using state::State;

constexpr std::string_view rests_on_loss = "readable, but they depend on what is lost";

bool has_message(State& state, std::uint64_t id) { return state.log.message(Id{id}).has_value(); }

bool stands(State& state, const wire::Header& header, const state::Ruling& ruling) {
  const auto is_logged = [&](const fb::Binding& binding) { return has_message(state, binding.id()); };
  if (ruling.has_true_parents() && !(std::ranges::all_of(header.parents(), is_logged) &&
                                     std::ranges::all_of(header.attachments(), is_logged))) {
    return false;
  }
  if (ruling.session != Id::none && state.views.sessions.find(ruling.session) == nullptr) return false;
  if (header.type() == Type::tool_result && ruling.verdict != state::Verdict::denied)
    return state.views.calls.find(header.answered())->dispatch != nullptr;
  return true;
}

bool stands(State& state, const state::Tree& tree) {
  if (tree.seal().sender != broker_name && state.views.keys.find(tree.seal().key) == nullptr) return false;
  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const auto& ruling = tree.ruling(leaf);
    if (!stands(state, tree.header(leaf), ruling)) return false;
    if (ruling.joined != Id::none && ruling.joined < tree.id() && !has_message(state, raw(ruling.joined)))
      return false;
  }
  return true;
}

void drop_lost(State& state, wire::Runs& runs) {
  wire::Runs kept;
  wire::for_each_id(runs, [&](Id id) {
    if (has_message(state, raw(id))) wire::append(kept, id);
  });
  runs = std::move(kept);
}

bool mend(State& state, fb::HandedT& handed) {
  for (auto* runs : {&handed.read, &handed.withheld, &handed.attachments_read, &handed.attachments_withheld})
    drop_lost(state, *runs);
  if (state.views.queues.find(handed.queue) == nullptr) handed.queue = 0;
  if (state.views.calls.find(handed.call) == nullptr) handed.call = 0;
  return state.views.agents.find(handed.agent) != nullptr;
}

bool mend(State& state, fb::TaggedT& tagged) {
  drop_lost(state, tagged.messages);
  drop_lost(state, tagged.carried);
  if (!has_message(state, tagged.by)) tagged.by = 0;
  return !tagged.messages.empty() || !tagged.carried.empty();
}

bool is_known(State& state, const std::unique_ptr<fb::DefinitionT>& definition) {
  return !definition || has_message(state, definition->order);
}

bool stands(State& state, const fb::ExposedT& exposed) {
  if (!exposed.agent.empty()) return has_message(state, exposed.message);
  const auto* call = state.views.calls.find(exposed.message);
  return call != nullptr && call->dispatch;
}

bool stands(State& state, const fb::RecallOpenedT& terms) {
  if (terms.what == fb::Recalled::key) return state.views.keys.find(terms.key) != nullptr;
  return terms.what != fb::Recalled::message || has_message(state, terms.message);
}

/// The repetition of a lost alert becomes that alert.
bool mend(State& state, fb::AlertRaisedT& alert) {
  if (alert.repeats == 0 || state.views.alerts.find(alert.repeats) != nullptr) return true;
  const auto* open = state.views.open_alerts.find(state::identity_of(alert));
  alert.repeats = open != nullptr ? open->id : 0;
  return true;
}

bool is_at_large(State& state, std::string_view agent) {
  const auto* quarantine = state.views.quarantines.find(agent);
  return state.views.agents.find(agent) != nullptr && (quarantine == nullptr || quarantine->since == 0);
}

void skip_to(State& state, Id id, Time time) {
  if (state.log.next() < id) state.record(time, state::event(fb::IdsSkippedT{.next = raw(id)}));
}

void publish(State& state, const state::Tree& tree, const state::Bodies& bodies) {
  state.publish(tree.time(), {tree.seal(), tree.headers(), bodies.column(), tree.digests()},
                [&](const state::Envelope& envelope, state::Ruling& ruling) {
                  ruling = tree.ruling(state::leaf_of(envelope.id));
                  // The tag stays, though the message that explained it is gone.
                  for (auto& origin : ruling.origins) {
                    if (origin.message != Id::none && origin.message < tree.id() &&
                        !has_message(state, raw(origin.message))) {
                      origin.message = Id::none;
                    }
                  }
                });
}

}  // namespace

bool mend(State& state, fb::EventUnion& event) {
  auto& views = state.views;
  const auto has = [](auto& table, std::uint64_t id) { return table.find(id) != nullptr; };
  // clang-format off
  switch (event.type) {
    case fb::Event::Handed:        return mend(state, *event.AsHanded());
    case fb::Event::Tagged:        return mend(state, *event.AsTagged());
    case fb::Event::ToolDeclared:  return is_known(state, event.AsToolDeclared()->definition);
    case fb::Event::ToolPinned:    return is_known(state, event.AsToolPinned()->definition);
    case fb::Event::Quarantined:   return is_at_large(state, event.AsQuarantined()->agent);
    case fb::Event::Parked:        drop_lost(state, event.AsParked()->messages);
                                   return has(views.queues, event.AsParked()->queue) &&
                                          !event.AsParked()->messages.empty();
    case fb::Event::Screened:      return has(views.queues, event.AsScreened()->queue);
    case fb::Event::AlertRaised:   return mend(state, *event.AsAlertRaised());
    case fb::Event::AlertAcknowledged: return has(views.alerts, event.AsAlertAcknowledged()->alert);
    case fb::Event::TrustChanged:  return views.agents.find(event.AsTrustChanged()->agent) != nullptr;
    case fb::Event::ResetUndone:   return views.agents.find(event.AsResetUndone()->agent) != nullptr;
    case fb::Event::RecallOpened:  return stands(state, *event.AsRecallOpened());
    case fb::Event::RecallLifted:  return has(views.recalls, event.AsRecallLifted()->recall);
    case fb::Event::RecallApplied: return has(views.recalls, event.AsRecallApplied()->recall);
    case fb::Event::Exposed:       return stands(state, *event.AsExposed());
    case fb::Event::Withdrawn:     return has(views.calls, event.AsWithdrawn()->command);
    case fb::Event::KeyRetired:    return has(views.keys, event.AsKeyRetired()->key);
    case fb::Event::KeyRevoked:    return has(views.keys, event.AsKeyRevoked()->key);
    case fb::Event::KeyReissued:   return has(views.keys, event.AsKeyReissued()->key);
    case fb::Event::KeyInformed:   return has(views.keys, event.AsKeyInformed()->key);
    case fb::Event::KeyAdded:      return event.AsKeyAdded()->issuer == 0 ||
                                          has(views.keys, event.AsKeyAdded()->issuer);
    case fb::Event::QueueAdvanced: return has(views.queues, event.AsQueueAdvanced()->queue);
    case fb::Event::Settled:       return has(views.queues, event.AsSettled()->queue);
    case fb::Event::Buried:        drop_lost(state, event.AsBuried()->messages);
                                   return has(views.queues, event.AsBuried()->queue);
    case fb::Event::Revived:       return has(views.queues, event.AsRevived()->queue) &&
                                          has_message(state, event.AsRevived()->message);
    case fb::Event::SessionOpened: return has_message(state, event.AsSessionOpened()->session) &&
                                          (event.AsSessionOpened()->parent == 0 ||
                                           has(views.sessions, event.AsSessionOpened()->parent));
    case fb::Event::SessionClosed: return has(views.sessions, event.AsSessionClosed()->session);
    case fb::Event::Approved:      return has(views.calls, event.AsApproved()->command);
    case fb::Event::Dispatched:    return has(views.calls, event.AsDispatched()->command);
    case fb::Event::Requeued:      return has(views.calls, event.AsRequeued()->command);

    case fb::Event::Refused:       case fb::Event::StreamOpened: case fb::Event::PolicyLoaded:
    case fb::Event::AgentEnrolled: case fb::Event::AgentRemoved: case fb::Event::AgentCleared:
    case fb::Event::RotationAsked: case fb::Event::StoreCleared: case fb::Event::QueueOpened:
    case fb::Event::QueueClosed:   case fb::Event::IdsSkipped:   case fb::Event::EpochStarted:
    case fb::Event::CommandsResumed:       case fb::Event::AgentExposed: case fb::Event::StoreExposed:
    case fb::Event::Succeeded:     case fb::Event::KeySpent:     return true;
    default:                       return false;
  }
  // clang-format on
}

std::optional<std::string_view> take_over(State& state, const store::Remains& remains, Id id,
                                          wire::Buffer entry, bool follows_loss) {
  const Time time = time_at(entry.root<fb::Entry>().time());
  if (entry.root<fb::Entry>().event_type() == fb::Event::Published) {
    const state::Tree tree(id, std::move(entry));
    auto bodies = remains.get(state::Family::bodies, state::key_of(id));
    if (!bodies) return "their payloads are unreadable";
    if (follows_loss && !stands(state, tree)) return rests_on_loss;
    skip_to(state, id, time);
    publish(state, tree, state::Bodies(wire::Buffer(std::move(*bodies))));
    return std::nullopt;
  }
  fb::EntryT native;
  entry.root<fb::Entry>().UnPackTo(&native);
  if (follows_loss && !mend(state, native.event)) return rests_on_loss;
  skip_to(state, id, time);
  state.record(time, native.event);
  return std::nullopt;
}

bool repeat_order(State& state, const store::Remains& remains, Id id) {
  auto entry = remains.get(state::Family::log, state::key_of(id));
  auto bodies = remains.get(state::Family::bodies, state::key_of(id));
  if (!entry || !bodies) return false;
  const wire::Buffer stored(std::move(*entry));
  if (stored.root<fb::Entry>().event_type() != fb::Event::Published) return false;
  const state::Tree order(id, stored);
  if (!stands(state, order)) return false;
  publish(state, order, state::Bodies(wire::Buffer(std::move(*bodies))));
  return true;
}

}  // namespace sealbus::recovery
