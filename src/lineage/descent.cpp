#include "lineage/descent.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "state/content.hpp"
#include "wire/runs.hpp"

namespace sealbus::lineage {
namespace {

using state::Logged;

constexpr std::size_t trees_per_fetch = 256;
/// Reading a tree costs about as much as this many index rows.
constexpr std::size_t tree_cost = 16;

bool attaches(const Logged& later, Id earlier) {
  return later.ruling().has_true_parents() &&
         std::ranges::count(later.header().attachments(), raw(earlier), &fb::Binding::id) > 0;
}

}  // namespace

bool Descent::add_root(Id id) {
  if (affected_.insert(id)) pending_.insert(id);
  return roots_.insert(id);
}

bool Descent::explore() {
  if (visit_ && visit_->next < visit_->children.size()) {
    explore_child(*visit_, visit_->children[visit_->next++]);
  } else if (visit_) {
    end_visit(*visit_);
    visit_.reset();
  } else if (!pending_.empty()) {
    begin_visit(pending_.extract(pending_.begin()).value());
  } else if (!newly_known_.empty()) {
    const auto message = records_.message(newly_known_.extract(newly_known_.begin()).value());
    for (const Id id : records_.children(message.id())) {
      if (!affected_.contains(id) || known_to_sender_.contains(id)) continue;
      if (const auto child = records_.message(id); passes_text(message, child)) remember_own(child);
    }
  } else {
    return false;
  }
  return true;
}

void Descent::begin_visit(Id id) {
  Visit visit{records_.message(id), records_.holdings(id)};
  visited_.insert(id);
  if (!witness_.visit(visit.message, visit.holdings)) return;
  visit.children = records_.children(id);
  visit_ = std::move(visit);
}

void Descent::explore_child(Visit& visit, Id id) {
  if (witness_.is_full() && !affected_.contains(id)) return;
  const auto child = records_.message(id);
  if (child.header().type() == Type::control) return;
  visit.is_attached = visit.is_attached || attaches(child, visit.message.id());
  descend(visit.message, child);
}

void Descent::end_visit(const Visit& visit) {
  const auto& message = visit.message;
  // A notice holds no agent's words.
  if (message.header().type() == Type::notice) return;
  for (const auto& holding : visit.holdings) {
    // Whoever got it as an attachment is reached through the message that brought it, in that one's session.
    if (holding.withheld || (visit.is_attached && !came_by_itself(message.id(), holding))) continue;
    remember(holding.agent, holding.handover, message);
  }
  if (message.header().type() != Type::system_command) return;
  const auto* call = records_.state.views.calls.find(message.id());
  if (call == nullptr || !call->dispatch) return;
  const auto dispatch = std::ranges::find(visit.holdings, call->dispatch->executor, &Holding::agent);
  remember_dispatch(message, *call->dispatch,
                    dispatch != visit.holdings.end() ? dispatch->handover : message.id());
}

void Descent::descend(const Logged& earlier, const Logged& later) {
  if (reach(earlier, later) && passes_text(earlier, later)) remember_own(later);
}

bool Descent::reach(const Logged& earlier, const Logged& later, bool by_store) {
  if (!affected_.contains(later.id())) {
    if (!witness_.admit(later)) return false;
    affected_.insert(later.id());
    pending_.insert(later.id());
  }
  witness_.link(earlier, later, by_store);
  return true;
}

bool Descent::came_by_itself(Id id, const Holding& holding) {
  const auto entry = records_.state.log.entry(holding.handover).value();
  const auto runs = wire::view(entry.root<fb::Entry>().event_as_Handed()->read());
  return wire::contains(wire::normalized(runs), id);
}

/// Whether naming `earlier` shows that the sender of `later` knows what a root said.
bool Descent::passes_text(const Logged& earlier, const Logged& later) {
  if (earlier.header().type() == Type::notice || records_.held_unread(later, earlier)) return false;
  // An executor that is also the caller has read what its own command carried.
  if (later.header().type() == Type::tool_result && later.header().answered() == earlier.id()) return true;
  return earlier.sender() != later.sender() || roots_.contains(earlier.id()) ||
         known_to_sender_.contains(earlier.id());
}

/// What an agent says stays with it too: that is how text crosses into another session, or past a clearing.
void Descent::remember_own(const Logged& message) {
  const auto& ruling = message.ruling();
  if (known_to_sender_.insert(message.id())) {
    witness_.on_known(message.id());
    if (visited_.contains(message.id())) newly_known_.insert(message.id());
  }
  if (!state::recall_of(ruling) || message.sender() == broker_name) return;
  const auto& memory = watches_[message.sender()].memory;
  const Id cleared = records_.agent_cleared(message.sender(), message.id());
  const Id known = ruling.memory == fb::Memory::agent
                       ? memory.latest(cleared, message.id())
                       : memory.latest_in(records_.reach_of(ruling.session), cleared, message.id());
  if (known == Id::none) remember(message.sender(), message.id(), message);
}

void Descent::remember(const std::string& agent, Id moment, const Logged& message) {
  watches_[agent].memory.add(moment, message.ruling().session, message.id());
  witness_.on_remembered(agent, moment, message);
  watch_from(agent, moment);
}

void Descent::remember_dispatch(const Logged& command, const fb::DispatchedT& terms, Id moment) {
  witness_.on_dispatched(command, terms, moment);
  if (terms.store.empty()) return;
  stores_[terms.store].add(moment, terms.store_key, command.id());
  if (readers_ == StoreReaders::anyone) {
    if (!is_following_) frontier_ = std::min(frontier_, state::entry_after(moment));
    return;
  }
  auto& executors = executors_of(terms.store);
  executors.insert(terms.executor);
  for (const auto& executor : executors) {
    watches_[executor].serves_store = true;
    watch_from(executor, moment);
  }
}

std::set<std::string>& Descent::executors_of(const std::string& store) {
  const auto [known, is_new] = executors_.try_emplace(store);
  auto& executors = known->second;
  if (!is_new) return executors;
  const auto uses_store = [&](const std::string& tool) { return policy_.tool(tool)->store == store; };
  records_.state.views.agents.scan([&](std::string_view key, const fb::AgentT& agent) {
    const auto* role = policy_.role(agent.role);
    if (role != nullptr && std::ranges::any_of(role->executes, uses_store))
      executors.emplace(state::name_at(key, 1));
  });
  return executors;
}

// Nothing is learnt before the sweep's position, so a watch only ever moves back before it has begun.
void Descent::watch_from(const std::string& agent, Id moment) {
  auto& watch = watches_[agent];
  if (moment >= watch.since || moment >= frontier_ || is_following_) return;
  watch.since = moment;
  if (!watch.ahead.empty()) sweep_.erase(watch.ahead.front().tree);
  watch.ahead.clear();
  schedule(agent, watch, state::entry_of(moment));
}

void Descent::schedule(const std::string& agent, Watch& watch, Id first) {
  if (watch.ahead.empty()) {
    records_.state.indexes.sent_since(agent, first, [&](state::Sent sent) {
      watch.ahead.push_back(std::move(sent));
      return watch.ahead.size() < trees_per_fetch;
    });
  }
  if (!watch.ahead.empty()) sweep_.emplace(watch.ahead.front().tree, agent);
}

bool Descent::sweep() {
  if (is_following_ || sweep_.empty() || sweep_.begin()->first >= frontier_) return false;
  const auto agent = std::move(sweep_.extract(sweep_.begin()).mapped());
  auto& watch = watches_[agent];
  const auto sent = std::move(watch.ahead.front());
  watch.ahead.pop_front();
  schedule(agent, watch, state::entry_after(sent.tree));

  const Id cleared = records_.agent_cleared(agent, sent.tree);
  const auto is_affected = [&](Id session) {
    return remembered(watch, session, cleared, state::entry_after(sent.tree)) != Id::none;
  };
  if (watch.serves_store || std::ranges::any_of(sent.recalls, is_affected)) {
    const auto tree = records_.state.log.tree(sent.tree);
    for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) examine({tree, leaf}, watch, cleared);
    cost_ += tree_cost + tree->size();
  }
  // Rows of calls pile up in the views' cache otherwise.
  records_.state.views.calls.flush();
  ++cost_;
  return true;
}

void Descent::follow(const fb::Entry& entry, const state::TreePtr& tree) {
  is_following_ = true;
  const Id id = std::exchange(frontier_, state::successor_of(frontier_, entry));
  records_.note(id, entry);
  cost_ += tree_cost;
  if (tree) return follow_tree(tree);

  if (const auto* handed = entry.event_as_Handed()) {
    const auto agent = handed->agent()->str();
    wire::for_each_id(wire::view(handed->read()), [&](Id read) {
      if (affected_.contains(read)) remember(agent, id, records_.message(read));
    });
  } else if (const auto* dispatched = entry.event_as_Dispatched()) {
    if (!affected_.contains(Id{dispatched->command()})) return;
    fb::DispatchedT terms;
    dispatched->UnPackTo(&terms);
    remember_dispatch(records_.message(Id{terms.command}), terms, id);
  }
}

void Descent::follow_tree(const state::TreePtr& tree) {
  const auto& sender = tree->seal().sender;
  if (sender == broker_name) return;
  const auto& watch = watches_[sender];
  const Id cleared = records_.agent_cleared(sender, tree->id());
  for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) {
    const Logged message{tree, leaf};
    const auto header = message.header();
    if (header.type() == Type::control) continue;
    for (const auto bindings : {header.parents(), header.attachments()}) {
      for (const auto& binding : bindings) {
        const Id parent{binding.id()};
        if (affected_.contains(parent) && message.ruling().has_true_parents())
          descend(records_.message(parent), message);
      }
    }
    examine(message, watch, cleared);
  }
  cost_ += tree->size();
  records_.state.views.calls.flush();
}

void Descent::examine(const Logged& message, const Watch& watch, Id cleared) {
  const Id id = message.id();
  if (message.header().type() == Type::control) return;
  const auto session = state::recall_of(message.ruling());
  const Id read = session ? remembered(watch, *session, cleared, id) : Id::none;
  const Id stored = read == Id::none && !known_to_sender_.contains(id) ? read_from_store(message) : Id::none;
  const Id earlier = read != Id::none ? read : stored;
  if (earlier == Id::none) return;
  if (affected_.contains(id) || reach(records_.message(earlier), message, read == Id::none))
    remember_own(message);
}

Id Descent::remembered(const Watch& watch, Id session, Id cleared, Id end) {
  const Id anywhere = watch.memory.latest(cleared, end);
  if (session == Id::none || anywhere == Id::none) return anywhere;
  return watch.memory.latest_in(records_.reach_of(session), cleared, end);
}

/// The affected command whose data this message may hold, if it is a result.
Id Descent::read_from_store(const Logged& message) {
  if (stores_.empty() || message.header().type() != Type::tool_result ||
      message.ruling().verdict != state::Verdict::allowed) {
    return Id::none;
  }
  const auto* call = records_.state.views.calls.find(message.header().answered());
  if (call == nullptr) return Id::none;
  const auto& terms = *call->dispatch;
  const auto store = stores_.find(terms.store);
  if (store == stores_.end()) return Id::none;
  return store->second.latest(terms.store_key, records_.store_cleared(terms.store, message.id()),
                              message.id());
}

}  // namespace sealbus::lineage
