#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>

#include "week.hpp"

namespace sealbus::test {
namespace {

std::uint64_t setting(const char* name, std::uint64_t by_default) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : by_default;
}

void check(const FleetPlan& plan, const Scoreboard& board) {
  fmt::print("{} agents, seed {}\n{}", plan.agents, plan.seed, board.table());
  int subtle = 0;
  int noticed = 0;
  for (const auto& pattern : board.catches()) {
    INFO(pattern.first);
    const auto& count = pattern.second;
    if (count.is_subtle) {
      subtle += count.planted;
      noticed += count.caught + count.as_rise;
    } else {
      // An agent that is still in its learning period can only raise a rise.
      CHECK(count.caught + count.as_rise == count.planted);
      CHECK(count.caught > count.as_rise);
    }
  }
  CHECK(2 * noticed > subtle);
  CHECK(board.unplanted(fb::Severity::high) <= 1);
}

TEST_CASE("a fleet's week: plants are caught within a minute, with at most one false high alert") {
  const FleetPlan plan{.seed = setting("FLEET_SEED", 1), .agents = setting("FLEET_AGENTS", 700)};
  check(plan, watch_fleet(plan));
}

TEST_CASE("a smaller fleet fares the same through the judge, the log and the watch") {
  const FleetPlan plan{
      .seed = setting("FLEET_SEED", 1), .agents = setting("FLEET_AGENTS", 60), .days = 5, .plantings = 1};
  check(plan, judge_fleet(plan));
}

}  // namespace
}  // namespace sealbus::test
