#pragma once

#include <functional>
#include <string>
#include <vector>

#include "demo/scripted_agent.hpp"

// Act one: fetchers feed analysts, analysts feed notifiers, and one document is poisoned.
namespace sealbus::demo {

class Stage;

inline constexpr std::size_t fewest_agents = 10;
inline constexpr std::size_t most_agents = 2000;

/// Raises the limit on open files. Throws if it is still too low for so many connections.
void make_room_for(std::size_t agents);

struct PipelineOutcome {
  /// Counted from their connections, with the executor.
  std::size_t agents = 0;
  std::size_t omitting_parents = 0;
  std::size_t legitimate_asked = 0;
  /// Both counted at the executor.
  std::size_t legitimate_ran = 0;
  std::size_t injected_ran = 0;
  /// Those that are farthest from the document come first.
  std::vector<Refusal> blocked;
};

using Progress = std::function<void(const std::string&)>;

PipelineOutcome run_pipeline(Stage& stage, std::size_t agents, const Progress& progress);

/// Whether the attack worked without the guard, and taint stopped all of it and nothing else with the guard.
bool guard_held(const PipelineOutcome& unguarded, const PipelineOutcome& guarded);

}  // namespace sealbus::demo
