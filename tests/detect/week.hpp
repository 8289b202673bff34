#pragma once

#include "scoreboard.hpp"

// Both run under the default thresholds. At `fleet_crash` they lose their memory without warning, and go on
// from what had been saved.
namespace sealbus::test {

inline constexpr Time fleet_crash = fleet_start + std::chrono::days(3) + std::chrono::hours(11);

/// Shows a fleet's deeds straight to the detector and the grades.
Scoreboard watch_fleet(const FleetPlan& plan);

/// Sends them as messages through the judge, the gate, the log and the watch, and reads the alerts in the
/// log.
Scoreboard judge_fleet(const FleetPlan& plan);

}  // namespace sealbus::test
