#pragma once

#include <map>
#include <set>

#include "state/cache.hpp"
#include "state/state.hpp"

namespace sealbus::lineage {

/// One time that an agent was handed a message.
struct Holding {
  std::string agent;
  Id handover;
  bool withheld;
};

/// What a walk asks of the log. The indexes are by tree, so it reads a tree's rows once for all its leaves.
class Records {
 public:
  /// Nothing before `horizon` matters to this walk.
  Records(state::State& source, Id horizon) : state(source), horizon_(horizon) {}

  /// Only for an id that the log itself gave.
  state::Logged message(Id id) { return state.log.message(id).value(); }
  /// The messages that name this one, or got a tag from it through a store, in ascending order.
  std::vector<Id> children(Id id);
  std::vector<Holding> holdings(Id id);

  /// Whether the sender of `message` had only a bare reference to `earlier`, which it names.
  bool held_unread(const state::Logged& message, const state::Logged& earlier);
  /// The sessions whose exposure reaches into this one: itself, its ancestors, and Id::none.
  std::vector<Id> reach_of(Id session);

  /// The last clearing before `end`, or Id::none.
  Id agent_cleared(const std::string& agent, Id end);
  Id store_cleared(const std::string& store, Id end);

  /// On a log that is still growing: takes in an entry that is newer than what has been read.
  void note(Id id, const fb::Entry& entry);

  state::State& state;

 private:
  using Edges = std::vector<state::Edge>;
  using Shares = std::vector<std::pair<std::string, fb::Share>>;
  using Clearings = std::map<std::string, std::set<Id>>;

  void read_clearings();

  Id horizon_;
  state::Cache<Edges> edges_{32 * limits::mib};
  state::Cache<Shares> shares_{32 * limits::mib};
  bool has_shares_ = false;
  bool has_clearings_ = false;
  Clearings agent_clearings_;
  Clearings store_clearings_;
};

}  // namespace sealbus::lineage
