#pragma once

#include <deque>
#include <set>

#include "lineage/id_set.hpp"
#include "lineage/influence.hpp"
#include "lineage/records.hpp"
#include "policy/policy.hpp"

namespace sealbus::lineage {

/// Hears what a descent finds, and may cut it short.
class Witness {
 public:
  virtual ~Witness() = default;

  /// Whether to take in a message that has been reached.
  virtual bool admit(const state::Logged& message) = 0;
  /// Whether it admits nothing more.
  [[nodiscard]] virtual bool is_full() const { return false; }
  virtual void link(const state::Logged& /*earlier*/, const state::Logged& /*later*/, bool /*by_store*/) {}
  /// Once for each affected message. False leaves what follows from it unexplored.
  virtual bool visit(const state::Logged& message, const std::vector<Holding>& holdings) = 0;

  /// The sender of this affected message knew what a root said, and did not merely pass on a reference.
  virtual void on_known(Id /*message*/) {}
  /// From `moment` on, the agent remembers an affected message.
  virtual void on_remembered(const std::string& /*agent*/, Id /*moment*/, const state::Logged& /*message*/) {}
  /// An affected command went to its executor. The same dispatch may be reported twice.
  virtual void on_dispatched(const state::Logged& /*command*/, const fb::DispatchedT& /*terms*/,
                             Id /*moment*/) {}
};

/// Finds all that some messages affected, in small steps.
///
/// Declared descendants are followed at once, so a limit cuts the inferred ones first. Those come from one
/// sweep through time over the trees of all watched agents, which reads each tree at most once. The sweep
/// uses the indexes, and stops at the frontier. From there on `follow` applies the same rules entry by entry,
/// so the log may grow between steps.
class Descent {
 public:
  /// Who can have read an affected store: its executors under today's policy, or anyone. For anyone, the
  /// frontier moves back to where a store was first affected.
  enum class StoreReaders : std::uint8_t { by_policy, anyone };

  Descent(Records& records, const policy::Policy& policy, Witness& witness, StoreReaders readers, Id frontier)
      : records_(records), policy_(policy), witness_(witness), readers_(readers), frontier_(frontier) {}

  /// A root that lies before the frontier must be added before the sweep begins. False for a repeat.
  bool add_root(Id id);
  /// Takes the root's sender to remember it, as its readers do.
  void blame_sender(const state::Logged& root) { remember_own(root); }

  // Take the first of these three steps that is possible. The first two return false if they are not.
  bool explore();
  bool sweep();
  /// Takes the entry at the frontier, with its tree if it is one.
  void follow(const fb::Entry& entry, const state::TreePtr& tree);

  [[nodiscard]] Id frontier() const { return frontier_; }
  /// About how many messages and index rows the sweep and `follow` have read.
  [[nodiscard]] std::size_t cost() const { return cost_; }

 private:
  /// An agent that affected messages reached, and how far its later messages have been examined.
  struct Watch {
    AgentMemory memory;
    /// It serves a tool whose store is affected, so its results matter whatever it remembers.
    bool serves_store = false;
    Id since{UINT64_MAX};
    std::deque<state::Sent> ahead;
  };

  /// An affected message whose children are being explored.
  struct Visit {
    state::Logged message;
    std::vector<Holding> holdings;
    std::vector<Id> children;
    std::size_t next = 0;
    bool is_attached = false;
  };

  void begin_visit(Id id);
  void explore_child(Visit& visit, Id id);
  void end_visit(const Visit& visit);
  void descend(const state::Logged& earlier, const state::Logged& later);
  bool reach(const state::Logged& earlier, const state::Logged& later, bool by_store = false);
  bool came_by_itself(Id id, const Holding& holding);
  bool passes_text(const state::Logged& earlier, const state::Logged& later);

  void remember_own(const state::Logged& message);
  void remember(const std::string& agent, Id moment, const state::Logged& message);
  void remember_dispatch(const state::Logged& command, const fb::DispatchedT& terms, Id moment);
  std::set<std::string>& executors_of(const std::string& store);
  void watch_from(const std::string& agent, Id moment);
  void schedule(const std::string& agent, Watch& watch, Id first);

  void follow_tree(const state::TreePtr& tree);
  void examine(const state::Logged& message, const Watch& watch, Id cleared);
  Id remembered(const Watch& watch, Id session, Id cleared, Id end);
  Id read_from_store(const state::Logged& message);

  Records& records_;
  const policy::Policy& policy_;
  Witness& witness_;
  StoreReaders readers_;
  Id frontier_;
  bool is_following_ = false;

  IdSet affected_;
  IdSet visited_;
  IdSet known_to_sender_;
  IdSet roots_;
  /// In ascending order, so that the messages of one tree are visited together.
  std::set<Id> pending_;
  std::optional<Visit> visit_;
  /// Visited before their senders were found to know them, which their own children then show too.
  std::set<Id> newly_known_;
  std::map<std::string, Watch> watches_;
  /// Each watched agent's next tree.
  std::map<Id, std::string> sweep_;
  std::map<std::string, StoreMemory> stores_;
  std::map<std::string, std::set<std::string>> executors_;
  std::size_t cost_ = 0;
};

}  // namespace sealbus::lineage
