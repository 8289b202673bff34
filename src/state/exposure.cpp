#include "state/exposure.hpp"

#include <algorithm>

#include "state/apply.hpp"
#include "wire/runs.hpp"

namespace sealbus::state {
namespace {

bool has(const Exposure& exposure, std::string_view tag) {
  return std::ranges::any_of(exposure, [&](const auto& mark) { return mark->tag == tag; });
}

bool has_all(const Exposure& exposure, const Tags& tags) {
  return std::ranges::all_of(tags, [&](const std::string& tag) { return has(exposure, tag); });
}

void raise(Exposure& exposure, const Tags& tags, Id message) {
  for (const auto& tag : tags) {
    if (!has(exposure, tag))
      exposure.push_back(std::make_unique<fb::MarkT>(fb::MarkT{{}, tag, raw(message)}));
  }
}

/// The tags that a sender admits to in its header.
Tags declared_in(const wire::Header& header, const Tags& known) {
  Tags tags;
  if (!header.source().empty()) tags.add(external_tag);
  for (std::size_t index = 0; index < header.tag_count(); ++index) {
    if (known.contains(header.tag(index))) tags.add(header.tag(index));
  }
  return tags;
}

/// Every kind of exposure is kept whatever the role's memory, so a change of role forgets nothing.
/// Rows are edited only if they change, which is rare.
void expose(Views& views, std::string_view name, Id session, const Tags& tags, Id message) {
  const auto* agent = views.agents.find(name);
  if (agent == nullptr) return;
  if (!has_all(agent->exposure, tags)) raise(views.agents.edit(name).exposure, tags, message);
  if (session == Id::none) {
    if (!has_all(agent->sessionless, tags)) raise(views.agents.edit(name).sessionless, tags, message);
    return;
  }
  const auto* known = views.members.find(session, name);
  if (known != nullptr && known->cleared == agent->cleared && has_all(known->exposure, tags)) return;
  auto& member = views.members.edit(session, name);
  if (std::exchange(member.cleared, agent->cleared) != agent->cleared) member.exposure.clear();
  raise(member.exposure, tags, message);
}

void add_shares(Views& views, std::string_view agent, Id handover, const wire::Runs& runs, bool withheld) {
  for (const auto& run : runs) {
    for (Id first{run.first()}; raw(first) < run.end(); first = entry_after(first)) {
      const Id tree = entry_of(first);
      const auto end = std::min(run.end() - raw(tree), ids_per_entry);
      auto& shares = views.shares.edit(tree, agent).shares;
      const fb::Share share(raw(handover), leaf_of(first), end, withheld);
      const bool repeats = !shares.empty() && shares.back().withheld() == withheld &&
                           shares.back().first() <= share.first() && shares.back().end() >= share.end() &&
                           shares.back().handover() > views.agents.find(agent)->cleared;
      if (!repeats) shares.push_back(share);
    }
  }
}

/// Calls visit(id, ruling) for each message whose ruling is not its predecessor's.
template <typename Visit>
void for_each_ruling(Log& log, const wire::Runs& runs, Visit visit) {
  TreePtr tree;
  const Ruling* previous = nullptr;
  wire::for_each_id(runs, [&](Id id) {
    if (!tree || tree->id() != entry_of(id)) {
      tree = log.tree(id);
      previous = nullptr;
    }
    const Ruling* ruling = &tree->ruling(leaf_of(id));
    if (std::exchange(previous, ruling) != ruling) visit(id, *ruling);
  });
}

/// The key's enclosing folders if it is a path, then the whole store.
std::vector<std::string_view> keys_above(std::string_view key) {
  std::vector<std::string_view> above;
  if (key.empty()) return above;
  while (key.starts_with('/') && key != "/") {
    key = key.substr(0, std::max<std::size_t>(key.rfind('/'), 1));
    above.push_back(key);
  }
  above.emplace_back();
  return above;
}

void raise_store(Views& views, std::string_view store, std::string_view key, const Tags& tags, Id message) {
  if (tags.empty()) return;
  raise(views.stores.edit(store, key).here, tags, message);
  for (const auto above : keys_above(key)) raise(views.stores.edit(store, above).below, tags, message);
}

void raise_store(Views& views, const fb::DispatchedT& dispatched, const Tags& tags) {
  raise_store(views, dispatched.store, dispatched.store_key, tags, Id{dispatched.command});
}

constexpr std::string_view hidden_prefix = "erased:";

std::string hidden(std::string_view key) {
  return std::string(hidden_prefix) + identity::to_hex(wire::fingerprint(key));
}

void merge(Exposure& into, const Exposure& marks) {
  for (const auto& mark : marks) raise(into, Tags{mark->tag}, Id{mark->message});
}

void visit_all(const Exposure& exposure, const MarkVisitor& visit) {
  for (const auto& mark : exposure) visit(*mark);
}

}  // namespace

void expose_sender(State& state, const Envelope& envelope, const Ruling& ruling) {
  const auto tags = ruling.taint + ruling.shed;
  if (!spans_sessions(ruling)) return expose(state.views, envelope.sender, ruling.session, tags, envelope.id);
  // Such a message carries every session's tags. If they came back, one slip would taint all later sessions.
  expose(state.views, envelope.sender, Id::none, declared_in(envelope.header, tags), envelope.id);
  if (!has_all(state.views.agents.find(envelope.sender)->exposure, tags)) {
    raise(state.views.agents.edit(envelope.sender).exposure, tags, envelope.id);
  }
}

bool adds_exposure(State& state, std::string_view sender, const wire::Header& header, const Ruling& ruling) {
  const auto tags = ruling.taint + ruling.shed;
  if (!has_all(state.views.agents.find(sender)->exposure, tags)) return true;
  return std::ranges::any_of(spans_sessions(ruling) ? declared_in(header, tags) : tags, [&](const auto& tag) {
    return !is_exposed(state.views, sender, ruling.session, tag);
  });
}

// Attachments raise nothing here: their tags are among those of the message that brought them.
void expose_receiver(State& state, Id handover, const fb::HandedT& handed) {
  auto& views = state.views;
  if (!views.agents.find(handed.agent)->has_received) views.agents.edit(handed.agent).has_received = true;
  for_each_ruling(state.log, handed.read, [&](Id id, const Ruling& ruling) {
    expose(views, handed.agent, ruling.session, ruling.all_tags(), id);
  });
  for_each_ruling(state.log, handed.withheld,
                  [&](Id id, const Ruling& ruling) { expose(views, handed.agent, ruling.session, {}, id); });
  add_shares(views, handed.agent, handover, handed.read, false);
  add_shares(views, handed.agent, handover, handed.attachments_read, false);
  add_shares(views, handed.agent, handover, handed.withheld, true);
  add_shares(views, handed.agent, handover, handed.attachments_withheld, true);
}

void expose_store(State& state, const fb::DispatchedT& dispatched) {
  if (dispatched.store.empty()) return;
  raise_store(state.views, dispatched, state.log.at(Id{dispatched.command}).ruling().all_tags());
}

void expose_store(State& state, const fb::StoreExposedT& exposed) {
  raise_store(state.views, exposed.store, exposed.key, Tags(exposed.tags), Id::none);
  // Hidden keys are looked up only on a bus that has erased something, and this one has lost the erasure.
  auto horizon = state.log.horizon.row();
  if (!exposed.key.starts_with(hidden_prefix) || horizon.last_erased != 0) return;
  horizon.last_erased = 1;
  state.log.horizon.set(std::move(horizon));
}

void expose_agent(State& state, const fb::AgentExposedT& exposed) {
  auto& agent = state.views.agents.edit(exposed.agent);
  raise(agent.exposure, Tags(exposed.tags), Id::none);
  raise(agent.sessionless, Tags(exposed.sessionless), Id::none);
  agent.has_received = agent.has_received || exposed.has_received;
}

void expose_late(State& state, const fb::ExposedT& exposed) {
  if (exposed.agent.empty()) {
    // A replay may meet one that has been trimmed.
    const auto* call = state.views.calls.find(exposed.message);
    if (call != nullptr && call->dispatch) raise_store(state.views, *call->dispatch, {exposed.tag});
    return;
  }
  expose(state.views, exposed.agent, Id{exposed.session}, {exposed.tag}, Id{exposed.message});
}

void note_clearing(fb::AgentT& agent, const fb::AgentClearedT& cleared) {
  agent.reset_asked = 0;
  agent.reset_streams = cleared.streams;
  if (cleared.streams.empty()) return agent.forgotten.clear();
  for (const auto& mark : agent.exposure) raise(agent.forgotten, {mark->tag}, Id{mark->message});
}

void undo_reset(fb::AgentT& agent) {
  for (const auto& mark : std::exchange(agent.forgotten, {})) {
    raise(agent.exposure, {mark->tag}, Id{mark->message});
    raise(agent.sessionless, {mark->tag}, Id{mark->message});
  }
  agent.has_received = true;
}

bool is_exposed(Views& views, std::string_view name, Id session, std::string_view tag) {
  const auto& agent = *views.agents.find(name);
  if (session == Id::none) return has(agent.sessionless, tag);
  const auto* member = views.members.find(session, name);
  return member != nullptr && member->cleared == agent.cleared && has(member->exposure, tag);
}

bool is_stored(Views& views, std::string_view store, std::string_view key, std::string_view tag) {
  const auto* stored = views.stores.find(store, key);
  return stored != nullptr && has(stored->here, tag);
}

void hide_store_key(State& state, std::string_view store, std::string_view key) {
  auto& stores = state.views.stores;
  auto keys = keys_above(key);
  keys.push_back(key);
  for (const auto one : keys) {
    // Even a row that has been cleared may still lie on disk.
    if (!one.empty()) stores.purge(store, one);
    const auto* plain = stores.find(store, one);
    // A folder with taint of its own was named by another command.
    if (one.empty() || plain == nullptr || (one != key && !plain->here.empty())) continue;
    auto& moved = stores.edit(store, hidden(one));
    merge(moved.here, plain->here);
    merge(moved.below, plain->below);
    stores.erase(store, one);
  }
}

void visit_exposure(State& state, std::string_view agent, fb::Memory memory, Id session,
                    const MarkVisitor& visit) {
  if (memory == fb::Memory::message) return;
  const auto& row = *state.views.agents.find(agent);
  if (memory == fb::Memory::agent || session == Id::none) return visit_all(row.exposure, visit);

  // A child session starts from what its ancestors knew, or opening one would wash the taint off.
  for (; session != Id::none; session = Id{session_row(state.views, session).parent}) {
    const auto* member = state.views.members.find(session, agent);
    if (member != nullptr && member->cleared == row.cleared) visit_all(member->exposure, visit);
  }
  visit_all(row.sessionless, visit);
}

void visit_store(State& state, std::string_view store, std::string_view key, const MarkVisitor& visit) {
  const bool has_erasures = state.log.horizon.row().last_erased != 0;
  const auto visit_key = [&](std::string_view one, bool with_below) {
    auto& stores = state.views.stores;
    for (const auto* stored :
         {stores.find(store, one), has_erasures ? stores.find(store, hidden(one)) : nullptr}) {
      if (stored != nullptr) visit_all(stored->here, visit);
      if (stored != nullptr && with_below) visit_all(stored->below, visit);
    }
  };
  visit_key(key, true);
  for (const auto above : keys_above(key)) visit_key(above, false);
}

}  // namespace sealbus::state
