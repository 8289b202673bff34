#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "simulation/run.hpp"

namespace sealbus::simulation {
namespace {

std::uint64_t setting(const char* name, std::uint64_t usual) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : usual;
}

/// Runs the seed again, and returns the file that has its history.
std::string replay(Plan plan) {
  const auto path = fmt::format(SEALBUS_BUILD_DIR "/simulation-{}.txt", plan.seed);
  std::ofstream history(path);
  plan.history = &history;
  for (const auto& breach : run(plan).breaches) history << "BROKEN: " << breach.what << '\n';
  return path;
}

// A run in which these did not happen has shown little.
// clang-format off
constexpr std::array must_happen{
    "a crash before the commit", "a crash after the commit", "a crash while sending", "a clean restart",
    "a start with a broken policy", "a connection breaks", "a client dies", "the clock jumps forward",
    "the clock jumps back", "frames swapped", "a frame repeated", "a frame lost", "acknowledged again",
    "KeyRetired", "KeyRevoked", "AgentRemoved", "PolicyLoaded", "AgentCleared", "StoreCleared", "Quarantined",
    "Released", "Parked", "Resumed", "RecallApplied", "RecallLifted", "Erased", "Lapsed", "trimmed", "Buried",
    "SessionClosed", "Withdrawn", "archived", "reply", "withheld", "declassified", "taint from agent memory",
    "taint from session memory", "taint from a store", "allowed tool_result", "joined system_command",
    "ran on approval", "ran with a reference", "ran again", "told outcome_unknown", "told policy_changed",
    "told approval_rejected", "told deadline_passed", "bad_signature", "counter_gap", "key_expired", "key_revoked",
    "disk_full", "invalid_policy", "operator_only", "topic_not_granted", "type_not_granted", "tool_not_granted",
    "not_executor", "unknown_parent", "taint_not_accepted", "path_not_allowed", "url_not_allowed", "not_closed",
    "out_of_scope", "budget_spent", "session_ended", "idempotency_conflict", "quarantined", "recalled",
    "refused past the quota"};
// clang-format on

TEST_CASE("the seven promises hold through every fault") {
  constexpr std::uint64_t usual_runs = 24;
  const bool is_replay = std::getenv("SEALBUS_SEED") != nullptr;
  const auto first = setting("SEALBUS_SEED", 1);
  const auto runs = setting("SEALBUS_RUNS", is_replay ? 1 : usual_runs);
  const auto steps = setting("SEALBUS_STEPS", Plan{}.steps);
  std::map<std::string, std::size_t> counts;
  for (auto seed = first; seed < first + runs; ++seed) {
    const Plan plan{seed, steps, {}, is_replay && runs == 1 ? &std::cout : nullptr};
    const auto report = run(plan);
    for (const auto& [what, times] : report.counts) counts[what] += times;
    if (report.breaches.empty()) continue;
    const auto& breach = report.breaches.front();
    FAIL_CHECK(
        fmt::format("Promise {}: {}. SEALBUS_SEED={} SEALBUS_STEPS={} replays it, and {} has the history.",
                    static_cast<int>(breach.promise), breach.what, seed, steps, replay(plan)));
  }
  if (std::getenv("SEALBUS_RUNS") != nullptr) {
    for (const auto& [what, times] : counts) fmt::print("{:>10}  {}\n", times, what);
  }
  if (runs < usual_runs || steps < Plan{}.steps) return;
  for (const std::string what : must_happen) CHECK_MESSAGE(counts[what] > 0, "This never happened: ", what);
}

TEST_CASE("a run follows from its seed, byte for byte") {
  std::ostringstream history;
  const auto fingerprint = run({.seed = 7, .steps = 600}).fingerprint;
  CHECK(run({.seed = 7, .steps = 600, .history = &history}).fingerprint == fingerprint);
  CHECK(run({.seed = 8, .steps = 600}).fingerprint != fingerprint);
  CHECK(history.str().find("Dispatched") != std::string::npos);
}

}  // namespace
}  // namespace sealbus::simulation
