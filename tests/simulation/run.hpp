#pragma once

#include <functional>
#include <ostream>

#include "core/context.hpp"
#include "simulation/disk.hpp"
#include "simulation/model/report.hpp"

namespace sealbus::simulation {

/// Faults that no broker may have, put between the core and the world to show that the model sees them.
struct Sabotage {
  bool trusts_signatures = false;
  bool sends_before_commit = false;
  bool skips_syncs = false;
  /// Changes the policy that the core holds, and not the one in its log.
  std::function<void(policy::Policy&)> bend_policy;
  /// Changes what a restarting core finds.
  std::function<void(Disk&)> edit_disk;
  /// Changes a round's frames on their way out.
  std::function<void(std::vector<core::Outgoing>&)> edit_frames;
};

struct Plan {
  std::uint64_t seed = 1;
  std::size_t steps = 2000;
  Sabotage sabotage;
  /// Gets a line for all that happens.
  std::ostream* history = nullptr;
};

/// Runs a bus through faults, lets it calm down, and stops early at the first step that breaks a promise.
Report run(const Plan& plan);

}  // namespace sealbus::simulation
