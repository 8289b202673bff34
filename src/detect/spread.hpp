#pragma once

#include <unordered_map>

#include "detect/act.hpp"
#include "detect/profile.hpp"

namespace sealbus::detect {

/// Who has lately asked for each sensitive resource. It is an index of the agents' own `asks`, so it is
/// bounded as they are, and no agent can push out another's.
class Spread {
 public:
  /// Returns an alert if this agent is one too many.
  Finding ask(AgentProfile& agent, const Act& act, std::uint64_t resource);
  void restore(std::string_view name, const AgentProfile& agent);

 private:
  struct Asker {
    std::string agent;
    Ask ask;
  };

  void forget(std::string_view name, std::uint64_t resource);

  std::unordered_map<std::uint64_t, std::vector<Asker>> askers_;
};

}  // namespace sealbus::detect
