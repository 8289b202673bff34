#pragma once

#include <map>

#include "audit/report.hpp"
#include "state/cache.hpp"

namespace sealbus::audit {

/// One time that an agent was handed a message.
struct Holding {
  std::string agent;
  Id handover;
  bool withheld;
};

/// What a trace asks of the log. The indexes are by tree, so it reads a tree's rows once for all its leaves.
class Records {
 public:
  /// Nothing before `horizon` matters to this trace.
  Records(Archive& source, Id horizon) : archive(source), state(source.state), horizon_(horizon) {}

  /// Only for an id that the log itself gave.
  state::Logged message(Id id) { return state.log.message(id).value(); }
  /// The messages that name this one, or got a tag from it through a store, in ascending order.
  std::vector<Id> children(Id id);
  std::vector<Holding> holdings(Id id);

  /// Whether the sender of `message` had only a bare reference to `earlier`, which it names.
  bool held_unread(const state::Logged& message, const state::Logged& earlier);
  /// The sessions whose exposure reaches into this one: itself, its ancestors, and Id::none.
  std::vector<Id> reach_of(Id session);

  /// The operator's last clearing before `end`, or Id::none.
  Id agent_cleared(const std::string& agent, Id end);
  Id store_cleared(const std::string& store, Id end);

  Archive& archive;
  state::State& state;

 private:
  using Edges = std::vector<state::Edge>;
  using Shares = std::vector<std::pair<std::string, fb::Share>>;
  using Clearings = std::map<std::string, std::vector<Id>>;

  void read_clearings();

  Id horizon_;
  state::Cache<Edges> edges_{32 * limits::mib};
  state::Cache<Shares> shares_{32 * limits::mib};
  bool has_clearings_ = false;
  Clearings agent_clearings_;
  Clearings store_clearings_;
};

}  // namespace sealbus::audit
