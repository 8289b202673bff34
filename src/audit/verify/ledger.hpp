#pragma once

#include <map>

#include "audit/verify/findings.hpp"
#include "state/state.hpp"

namespace sealbus::audit {

/// Works out from sound entries what the views must hold at the least, and so catches a view that was edited
/// to give an agent more than the log does. Its memory grows with the agents and keys, not with the log.
class Ledger {
 public:
  Ledger(state::State& state, Findings& findings) : state_(state), findings_(findings) {}

  /// For each entry, in order.
  void read(Id id, const wire::Buffer& stored);
  /// After the last.
  void compare();

 private:
  struct Agent {
    std::optional<std::string> role;
    Tags exposure;
    std::map<Id, Tags> by_session;
  };
  struct Key {
    bool revoked = false;
    Time expires = identity::never;
  };

  state::TreePtr read_tree(Id id, const wire::Buffer& stored);
  void read_handover(Id id, const fb::Handed& handed);
  void read_dispatch(Id id, const fb::Dispatched& dispatched);
  void retire(std::uint64_t key, Time expires);
  /// As it was ruled on, without later tags. Null unless it is a tree in the log before `before`.
  state::TreePtr tree_before(Id message, Id before);
  template <typename Map, typename MapKey>
  void raise(Map& details, const MapKey& key, const Tags& tags);

  void compare_agent(const std::string& name, const Agent& agent);
  void require(const Tags& logged, const Tags& viewed, const std::string& holder);

  state::State& state_;
  Findings& findings_;
  state::Cache<state::TreePtr> trees_{32 * limits::mib};
  std::map<std::string, Agent, std::less<>> agents_;
  std::map<std::uint64_t, Key> keys_;
  std::map<std::string, std::map<std::string, Tags>, std::less<>> stores_;
  /// The tags of recalls that have been lifted.
  Tags lifted_;
  std::size_t details_ = 0;
  Id policy_ = Id::none;
  /// The first entry that `audit list` would pass over.
  Id hidden_ = Id::none;
};

}  // namespace sealbus::audit
