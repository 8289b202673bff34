#include <deque>
#include <set>

#include "audit/trace/influence.hpp"
#include "audit/trace/walks.hpp"
#include "base/names.hpp"
#include "wire/runs.hpp"

namespace sealbus::audit {
namespace {

using state::Logged;

constexpr std::size_t trees_per_fetch = 256;
/// Reading a tree costs about as much as this many index rows.
constexpr std::size_t tree_steps = 16;
constexpr Id not_watched{UINT64_MAX};

/// An agent that affected messages reached, and how far its later messages have been examined.
struct Watch {
  AgentMemory memory;
  /// It serves a tool whose store is affected, so its results matter whatever it remembers.
  bool serves_store = false;
  Id since = not_watched;
  std::deque<state::Sent> ahead;
  std::size_t read = 0;
  std::size_t references = 0;
  std::size_t sent = 0;
};

/// Declared descendants are followed at once, so a limit cuts the inferred ones first. Those come from one
/// sweep through time over the trees of all watched agents, which reads each tree at most once.
class Descent {
 public:
  Descent(Records& records, Graph& graph, Id root)
      : records_(records), graph_(graph), root_(root), pending_{root} {}

  void run(JsonWriter& out) {
    for (drain(); !sweep_.empty() && !graph_.truncated; drain()) examine_next_tree();
    out.array("agents", [&] {
      for (const auto& [name, watch] : watches_) summarise(out, name, watch);
    });
  }

 private:
  static void summarise(JsonWriter& out, const std::string& name, const Watch& watch) {
    if (watch.read + watch.references + watch.sent == 0) return;
    out.object({}, [&] {
      out.text("name", name);
      out.number("read", watch.read);
      out.number("references", watch.references);
      out.number("sent", watch.sent);
    });
  }

  void drain() {
    while (!pending_.empty()) visit(records_.message(pending_.extract(pending_.begin()).value()));
  }

  void visit(const Logged& message) {
    const auto holdings = records_.holdings(message.id());
    graph_.write(message, [&](JsonWriter& node) { list_holders(node, holdings); });
    if (message.id() != root_ && message.sender() != broker_name) ++watches_[message.sender()].sent;
    if (graph_.is_too_large()) return;

    bool is_attached = false;
    for (const Id id : records_.children(message.id())) {
      if (graph_.truncated && !graph_.has(id)) continue;
      const auto child = records_.message(id);
      if (child.header().type() == Type::control) continue;
      const Kind kind = kind_between(message.id(), child);
      is_attached = is_attached || kind == Kind::attachment;
      if (reach(message, child, kind) && passes_text(message, child)) remember_own(child);
    }
    // A notice holds no agent's words.
    if (message.header().type() == Type::notice) return;
    for (const auto& holding : holdings) {
      // Whoever got it as an attachment is reached through the message that brought it, in that one's
      // session.
      if (holding.withheld || (is_attached && !came_by_itself(message.id(), holding))) continue;
      remember(holding.agent, holding.handover, message);
    }
    if (message.header().type() == Type::system_command) remember_in_store(message.id(), holdings);
  }

  void list_holders(JsonWriter& node, const std::vector<Holding>& holdings) {
    std::set<std::string> readers;
    std::set<std::string> holders;
    for (const auto& holding : holdings) (holding.withheld ? holders : readers).insert(holding.agent);
    std::erase_if(holders, [&](const std::string& agent) { return readers.contains(agent); });
    for (const auto& agent : readers) ++watches_[agent].read;
    for (const auto& agent : holders) ++watches_[agent].references;
    node.list_if_any("read_by", readers);
    node.list_if_any("withheld_from", holders);
  }

  bool reach(const Logged& earlier, const Logged& later, Kind kind) {
    if (!graph_.has(later.id())) {
      if (!graph_.admit(later.id())) return false;
      pending_.insert(later.id());
    }
    graph_.link(earlier, later, kind);
    return true;
  }

  bool came_by_itself(Id id, const Holding& holding) {
    const auto entry = records_.state.log.entry(holding.handover).value();
    const auto runs = wire::view(entry.root<fb::Entry>().event_as_Handed()->read());
    return wire::contains(wire::normalized(runs), id);
  }

  /// Whether naming `earlier` shows that the sender of `later` knows what the root said.
  bool passes_text(const Logged& earlier, const Logged& later) {
    if (earlier.header().type() == Type::notice || records_.held_unread(later, earlier)) return false;
    return earlier.sender() != later.sender() || earlier.id() == root_ ||
           known_to_sender_.contains(earlier.id());
  }

  /// What an agent says stays with it too: that is how text crosses into another session, or past a clearing.
  void remember_own(const Logged& message) {
    const auto& ruling = message.ruling();
    known_to_sender_.insert(message.id());
    if (!state::recall_of(ruling) || message.sender() == broker_name) return;
    const auto& memory = watches_[message.sender()].memory;
    const Id cleared = records_.agent_cleared(message.sender(), message.id());
    const Id known = ruling.memory == fb::Memory::agent
                         ? memory.latest(cleared, message.id())
                         : memory.latest_in(records_.reach_of(ruling.session), cleared, message.id());
    if (known == Id::none) remember(message.sender(), message.id(), message);
  }

  void remember(const std::string& agent, Id moment, const Logged& message) {
    watches_[agent].memory.add(moment, message.ruling().session, message.id());
    watch_from(agent, moment);
  }

  void remember_in_store(Id command, const std::vector<Holding>& holdings) {
    const auto* call = records_.state.views.calls.find(command);
    if (call == nullptr || !call->dispatch || call->dispatch->store.empty()) return;
    const auto& terms = *call->dispatch;
    const auto dispatch = std::ranges::find(holdings, terms.executor, &Holding::agent);
    const Id moment = dispatch != holdings.end() ? dispatch->handover : command;
    stores_[terms.store].add(moment, terms.store_key, command);

    auto& executors = executors_of(terms.store);
    executors.insert(terms.executor);
    for (const auto& executor : executors) {
      watches_[executor].serves_store = true;
      watch_from(executor, moment);
    }
  }

  std::set<std::string>& executors_of(const std::string& store) {
    const auto [known, is_new] = executors_.try_emplace(store);
    auto& executors = known->second;
    if (!is_new) return executors;
    const auto& policy = records_.archive.policy;
    const auto uses_store = [&](const std::string& tool) { return policy.tool(tool)->store == store; };
    records_.state.views.agents.scan([&](std::string_view key, const fb::AgentT& agent) {
      const auto* role = policy.role(agent.role);
      if (role != nullptr && std::ranges::any_of(role->executes, uses_store))
        executors.emplace(state::name_at(key, 1));
    });
    return executors;
  }

  // Nothing is learnt before the sweep's position, so a watch only ever moves back before it has begun.
  void watch_from(const std::string& agent, Id moment) {
    auto& watch = watches_[agent];
    if (moment >= watch.since) return;
    watch.since = moment;
    if (!watch.ahead.empty()) sweep_.erase(watch.ahead.front().tree);
    watch.ahead.clear();
    schedule(agent, watch, state::entry_of(moment));
  }

  void schedule(const std::string& agent, Watch& watch, Id first) {
    if (watch.ahead.empty()) {
      records_.state.indexes.sent_since(agent, first, [&](state::Sent sent) {
        watch.ahead.push_back(std::move(sent));
        return watch.ahead.size() < trees_per_fetch;
      });
    }
    if (!watch.ahead.empty()) sweep_.emplace(watch.ahead.front().tree, agent);
  }

  void examine_next_tree() {
    records_.archive.check_stop();
    const auto agent = std::move(sweep_.extract(sweep_.begin()).mapped());
    auto& watch = watches_[agent];
    const auto sent = std::move(watch.ahead.front());
    watch.ahead.pop_front();
    schedule(agent, watch, state::entry_after(sent.tree));

    const Id cleared = records_.agent_cleared(agent, sent.tree);
    const auto is_affected = [&](Id recall) {
      return recalled(watch, recall, cleared, state::entry_after(sent.tree)) != Id::none;
    };
    if (watch.serves_store || std::ranges::any_of(sent.recalls, is_affected)) {
      const auto tree = records_.state.log.tree(sent.tree);
      for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) examine({tree, leaf}, watch, cleared);
      steps_ += tree_steps + tree->size();
    }
    // Rows of calls pile up in the views' cache otherwise.
    records_.state.views.calls.flush();
    if (++steps_ > limits::trace_steps) graph_.truncated = true;
  }

  void examine(const Logged& message, const Watch& watch, Id cleared) {
    const Id id = message.id();
    if (message.header().type() == Type::control) return;
    const auto recall = state::recall_of(message.ruling());
    const Id read = recall ? recalled(watch, *recall, cleared, id) : Id::none;
    const Id stored = read == Id::none && !graph_.has(id) ? read_from_store(message) : Id::none;
    if (stored != Id::none) reach(records_.message(stored), message, Kind::store);
    if (read != Id::none && !graph_.has(id))
      reach(records_.message(read), message, kind_between(read, message));
    if ((read != Id::none || stored != Id::none) && graph_.has(id)) remember_own(message);
  }

  Id recalled(const Watch& watch, Id recall, Id cleared, Id end) {
    if (recall == Id::none) return watch.memory.latest(cleared, end);
    return watch.memory.latest_in(records_.reach_of(recall), cleared, end);
  }

  /// The affected command whose data this message may hold, if it is a result.
  Id read_from_store(const Logged& message) {
    if (message.header().type() != Type::tool_result || message.ruling().verdict != state::Verdict::allowed) {
      return Id::none;
    }
    const auto& terms = *records_.state.views.calls.find(message.header().answered())->dispatch;
    const auto store = stores_.find(terms.store);
    if (store == stores_.end()) return Id::none;
    return store->second.latest(terms.store_key, records_.store_cleared(terms.store, message.id()),
                                message.id());
  }

  Records& records_;
  Graph& graph_;
  Id root_;
  /// In ascending order, so that the messages of one tree are visited together.
  std::set<Id> pending_;
  std::unordered_set<Id> known_to_sender_;
  std::map<std::string, Watch> watches_;
  /// Each watched agent's next tree.
  std::map<Id, std::string> sweep_;
  std::map<std::string, StoreMemory> stores_;
  std::map<std::string, std::set<std::string>> executors_;
  std::size_t steps_ = 0;
};

}  // namespace

void walk_down(Records& records, Graph& graph, Id root, JsonWriter& out) {
  Descent(records, graph, root).run(out);
}

}  // namespace sealbus::audit
