// Rare turns that once broke a promise, each as a short script.
#include <doctest/doctest.h>

#include "simulation/cast.hpp"
#include "simulation/policies.hpp"

namespace sealbus::simulation {
namespace {

struct Script {
  Script() {
    pass();
    for (const Part& part : {Part{"scout", "scout"}, Part{"worker", "worker", {}, {}, {{.tool = "browse"}}}})
      admin.restore(cast.emplace_back(host, dice, cast, part));
    pass();
  }
  ~Script() { CHECK(report.breaches.empty()); }

  /// Enough rounds for every exchange to end.
  void pass() {
    for (int round = 0; round < 6; ++round) {
      admin.client.attend();
      for (auto& agent : cast) agent.client.attend();
      host.round();
    }
  }
  Client& scout() { return cast[0].client; }
  Client& worker() { return cast[1].client; }

  Plan plan;
  Dice dice{1};
  Report report;
  Host host{plan, dice, report};
  Cast cast;
  Operator admin{host, dice, cast};
};

TEST_CASE_FIXTURE(Script, "a removed agent's key stays dead when the clock goes back") {
  const auto key = scout().keys.back().public_key();
  REQUIRE(host.dial("scout", key) != nullptr);
  admin.client.order("agent.remove", {{"name", "scout"}});
  admin.restore(cast[0]);
  pass();
  host.now -= Duration(60'000);
  CHECK(host.dial("scout", key) == nullptr);
}

TEST_CASE_FIXTURE(Script, "a requeued command does not run again once its tool is no longer idempotent") {
  scout().send(std::vector<Letter>{
      {{.type = Type::system_command, .subject = "browse", .deadline = host.now + Duration(60'000)},
       R"({"url":"https://news.example/a"})"}});
  pass();
  REQUIRE(worker().feeds[0].in_hand.size() == 1);

  // The executor gives the command back and takes no other.
  worker().feeds[0].granted = 0;
  worker().settle(0, false);
  host.round();
  auto policy = usual_policy();
  const std::string line = "idempotent = true";
  admin.reload(policy.erase(policy.find(line), line.size()));
  host.round();
  pass();
  CHECK(report.counts["Requeued"] == 1);
  CHECK(report.counts["Dispatched"] == 1);
  CHECK(report.counts["told outcome_unknown"] == 1);
}

TEST_CASE_FIXTURE(Script, "refusals past the quota are counted when the broker stops") {
  for (std::size_t count = 0; count < limits::recorded_refusals_per_minute + 5; ++count)
    scout().send(fb::CreateSubscribeDirect(scout().builder, 1, ">"));
  host.round();
  REQUIRE(report.counts["refused past the quota"] == 5);
  host.restart_cleanly();
  CHECK(report.counts["Refused"] == limits::recorded_refusals_per_minute + 1);
}

}  // namespace
}  // namespace sealbus::simulation
