#include <algorithm>

#include "state/apply.hpp"
#include "state/tallies.hpp"
#include "state/zones.hpp"

// What erasure and retention take from the log and its views. Exposure and stores' taint are never among it.
namespace sealbus::state {
namespace {

/// A fingerprint would confirm a guess at the arguments. Without it, a retry is refused rather than joined.
void forget_fingerprint(State& state, Id command) {
  auto& views = state.views;
  const auto* call = views.calls.find(command);
  if (call == nullptr || call->fingerprint.empty()) return;
  views.holds.purge(call->caller, call->fingerprint);
  views.calls.purge(command);
  collect_answer(state, command);
  views.calls.edit(command).fingerprint.clear();
}

void forget_quotes(State& state, Id message) {
  for (const Id id : state.chain.quoting(message)) {
    const auto entry = state.log.entry(id);
    const auto* terms = entry ? entry->root<fb::Entry>().event_as_Dispatched() : nullptr;
    if (terms != nullptr) hide_store_key(state, wire::view(terms->store()), wire::view(terms->store_key()));
  }
  state.chain.blot_quotes(message);

  const auto* call = state.views.calls.find(message);
  if (call == nullptr || !call->dispatch) return;
  state.views.calls.purge(message);
  // A result may still come. With no key it gets the whole store's taint, and with any source it is external.
  auto& terms = *state.views.calls.edit(message).dispatch;
  terms.store_key.clear();
  std::ranges::fill(terms.source, blot);
}

void forget_session(State& state, Id session) {
  auto& views = state.views;
  if (const auto* row = views.sessions.find(session)) remove_open_session(state.storage, session, *row);
  views.sessions.erase(session);
  views.members.erase_all(session);
}

/// The key of a command that ran stays spent for good, or a late retry would run it again.
void forget_unused_key(Views& views, const Logged& command) {
  const auto header = command.header();
  if (header.idempotency_key().empty()) return;
  const auto* call = views.calls.find(command.id());
  const auto* keyed = views.idempotency.find(command.sender(), header.subject(), header.idempotency_key());
  if (call != nullptr && call->dispatches == 0 && keyed != nullptr && keyed->id == raw(command.id())) {
    views.idempotency.erase(command.sender(), header.subject(), header.idempotency_key());
  }
}

void trim_tree(State& state, const TreePtr& tree) {
  state.indexes.remove_tree(*tree);
  for (Leaf leaf = 0; leaf < tree->size(); ++leaf) forget_unused_key(state.views, {tree, leaf});
  // A hand-over after its session was forgotten makes the agent a member again.
  for (const auto& ruling : tree->rulings()) {
    if (ruling.session != Id::none && state.views.sessions.find(ruling.session) == nullptr) {
      state.views.members.erase_all(ruling.session);
    }
  }
}

void trim_entry(State& state, Id id, const wire::Buffer& stored) {
  const auto& entry = stored.root<fb::Entry>();
  if (entry.event_type() == fb::Event::Published) trim_tree(state, std::make_shared<const Tree>(id, stored));
  if (entry.event_type() == fb::Event::StreamOpened) state.indexes.remove_stream(id);
  if (const auto* handed = entry.event_as_Handed())
    state.indexes.remove_handover(wire::view(handed->agent()), id);
  if (const auto* opened = entry.event_as_SessionOpened()) forget_session(state, Id{opened->session()});
  if (const auto* closed = entry.event_as_SessionClosed()) forget_session(state, Id{closed->session()});
  if (const auto* declared = entry.event_as_ToolDeclared()) {
    state.views.declarations.erase(wire::view(declared->tool()), declared->stream());
  }
  if (const auto* acknowledged = entry.event_as_AlertAcknowledged())
    state.views.alerts.erase(acknowledged->alert());
  state.log.trim(id);
}

/// Every view whose keys begin with the id of a message or an entry belongs here.
void trim_rows(State& state, Id first, Id end) {
  auto& views = state.views;
  for (const View view :
       {View::children, View::amendments, View::remains, View::quoted, View::quotes, View::checkpoints}) {
    state.indexes.remove_between(view, first, end);
  }
  views.zones.erase_between(zone_of(first), zone_of(end));
  views.shares.erase_between(first, end);
  views.dead_letters.erase_between(first, end);
  views.calls.erase_between(first, end, [&](std::string_view key, const fb::CallT& /*call*/) {
    collect_answer(state, last_id(key));
  });
}

}  // namespace

void erase_message(State& state, const fb::ErasedT& erased) {
  const Id message{erased.message};
  forget_quotes(state, message);
  for (const auto command : erased.commands) forget_quotes(state, Id{command});
  forget_fingerprint(state, message);
  state.log.erase_payload(state.log.at(message));
  auto horizon = state.log.horizon.row();
  horizon.last_erased = std::max(horizon.last_erased, erased.message);
  state.log.horizon.set(std::move(horizon));
}

void lapse(State& state, const fb::LapsedT& lapsed) {
  forget(state.views.queues.edit(lapsed.queue), lapsed.messages);
  for (const auto& [wait, first] : state.sidings.heads(Id{lapsed.queue})) {
    state.sidings.remove(Id{lapsed.queue}, wait, lapsed.messages);
  }
  auto horizon = state.log.horizon.row();
  for (const auto& run : lapsed.messages) horizon.lapsed += run.end() - run.first();
  state.log.horizon.set(std::move(horizon));
}

void expire(State& state, const fb::ExpiredT& expired) {
  auto& log = state.log;
  auto horizon = log.horizon.row();
  const auto walk = [&](Id id, std::uint64_t end, auto visit) {
    while (raw(id) < end) {
      const auto stored = log.entry(id).value();
      visit(id, stored);
      id = successor_of(id, stored.root<fb::Entry>());
    }
  };
  walk(log.horizon.first_payload(), expired.payloads_before, [&](Id id, const wire::Buffer& stored) {
    horizon.payload_bytes += weight_of(stored.bytes()).payloads;
    if (stored.root<fb::Entry>().event_type() == fb::Event::Published) log.expire_payloads(Tree(id, stored));
  });
  // A stream's counter is forgotten only after its trees, whose trimming notes it.
  auto last = expired.released;
  walk(log.horizon.first_entry(), expired.entries_before, [&](Id id, const wire::Buffer& stored) {
    horizon.lineage_bytes += weight_of(stored.bytes()).lineage;
    if (std::ranges::binary_search(expired.kept, raw(id))) return;
    if (stored.root<fb::Entry>().event_type() == fb::Event::StreamOpened) return last.push_back(raw(id));
    trim_entry(state, id, stored);
  });
  for (const auto id : last) trim_entry(state, Id{id}, log.entry(Id{id}).value());
  trim_rows(state, log.horizon.first_entry(), Id{expired.entries_before});

  horizon.payloads = expired.payloads_before;
  horizon.entries = expired.entries_before;
  horizon.link = expired.link;
  log.horizon.set(std::move(horizon));
}

}  // namespace sealbus::state
