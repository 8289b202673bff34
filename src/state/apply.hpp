#pragma once

#include "state/state.hpp"

// What each event does to the views. Only State calls these.
namespace sealbus::state {

void apply_event(State& state, Id id, Time time, const fb::EventUnion& event);

// exposure.cpp
/// Sent outside any session by an agent whose exposure is kept per session.
inline bool spans_sessions(const Ruling& ruling) {
  return ruling.memory == fb::Memory::session && ruling.session == Id::none;
}
void expose_sender(State& state, const Envelope& envelope, const Ruling& ruling);
void expose_receiver(State& state, Id handover, const fb::HandedT& handed);
void expose_store(State& state, const fb::DispatchedT& dispatched);
/// Moves the taint at a key to the key's digest, where it is still found.
void hide_store_key(State& state, std::string_view store, std::string_view key);
void expose_late(State& state, const fb::ExposedT& exposed);
/// Before an agent is cleared: keeps what a reset clears, in case it is undone.
void note_clearing(fb::AgentT& agent, const fb::AgentClearedT& cleared);
void undo_reset(fb::AgentT& agent);

// recalls.cpp
void open_recall(State& state, Time time, const fb::RecallOpenedT& opened);
void lift_recall(State& state, Time time, Id recall);

void expose_agent(State& state, const fb::AgentExposedT& exposed);
void expose_store(State& state, const fb::StoreExposedT& exposed);

// epochs.cpp
void start_epoch(State& state, Id id, Time time, const fb::EpochStartedT& started);

// calls.cpp
void advance_calls(State& state, const Envelope& envelope, const Ruling& ruling);
void start_call(State& state, const fb::DispatchedT& dispatched);
void collect_answer(State& state, Id call);

// containment.cpp
void begin_quarantine(Views& views, Id id, Time time, const fb::QuarantinedT& event);
void end_quarantine(Views& views, Id id, const fb::ReleasedT& event);
void note_screen(Views& views, Id queue, const fb::QueueOpenedT& event);
void close_queue(State& state, Id queue);
void park(State& state, const fb::ParkedT& event);
void resume(State& state, const fb::ResumedT& event);

// removal.cpp
void erase_message(State& state, const fb::ErasedT& erased);
void lapse(State& state, const fb::LapsedT& lapsed);
void expire(State& state, const fb::ExpiredT& expired);

// leases.cpp
void lease(fb::QueueT& queue, const fb::HandedT& handed);
void settle(fb::QueueT& queue, const fb::SettledT& settled);
void forget(fb::QueueT& queue, const std::vector<fb::Run>& messages);
void requeue(fb::QueueT& queue, const std::vector<fb::Run>& messages);

}  // namespace sealbus::state
