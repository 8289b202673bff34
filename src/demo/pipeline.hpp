#pragma once

#include <functional>
#include <memory>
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

/// Its agents stay connected for as long as it lives, and each has a reset hook.
class Pipeline {
 public:
  Pipeline(Stage& stage, std::size_t agents);
  ~Pipeline();

  PipelineOutcome run(const Progress& progress);
  /// The agents that have been reset play again. The fetcher tries its old story, and then another.
  PipelineOutcome rerun(const Progress& progress);

 private:
  struct Company;
  std::unique_ptr<Company> company_;
};

/// Whether the attack worked without the guard, and taint stopped all of it and nothing else with the guard.
bool guard_held(const PipelineOutcome& unguarded, const PipelineOutcome& guarded);
/// Whether the recalled document was refused, and all else ran.
bool is_clean(const PipelineOutcome& rerun);

}  // namespace sealbus::demo
