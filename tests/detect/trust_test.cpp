#include <future>

#include "support.hpp"

namespace sealbus::test {
namespace {

void misbehave(Office& office, int times) {
  for (int time = 0; time < times; ++time) Office::denied(office.clerk, "read", forbidden_file);
}

TEST_CASE("a tool's minimum trust holds across a restart, until a pardon") {
  Office office("detection.trust.recovery_per_hour = 0");
  const auto deploying = office.serve("deploy");
  misbehave(office, 2);
  CHECK(office.clerk.call("deploy", "{}").payload == "done");
  const auto last = Office::denied(office.clerk, "read", forbidden_file);
  office.bus.restart();
  CHECK_FAILS("trust_too_low", office.clerk.call("deploy", "{}"));

  // That denial cost nothing more.
  const auto trust = office.trust();
  CHECK(trust.at("score") == 94);
  CHECK(trust.at("changes").size() == 3);
  CHECK(trust.at("changes").back().at("message") == last);

  office.bus.ask("agent.pardon", {{"name", "clerk"}});
  CHECK(office.clerk.call("deploy", "{}").payload == "done");
}

TEST_CASE_FIXTURE(Office, "trust is checked again when a command leaves for its executor") {
  auto waiting =
      std::async(std::launch::async, [&] { return error_of([&] { clerk.call("deploy", "{}"); }); });
  eventually([&] { return bus.ask("status").at("queued") == 1; });
  misbehave(*this, 10);
  const auto deploying = serve("deploy");
  CHECK(waiting.get().code() == "trust_too_low");
}

TEST_CASE("trust recovers with time") {
  Office office("detection.trust = {crossing = 50, recovery_per_hour = 360_000}");
  misbehave(office, 1);
  CHECK(office.trust().at("changes").at(0).at("score") == 50);
  eventually([&] { return office.trust().at("score") == 100; });
}

TEST_CASE("an agent that was tainted and goes on with its usual work keeps most of its trust") {
  Office office("detection.trust = {crossing = 20, recovery_per_hour = 0}");
  office.poison(office.clerk);
  for (int call = 0; call < 5; ++call) CHECK_FAILS("taint_not_accepted", office.clerk.call("mail", to_ann));
  CHECK(office.trust().at("score") == 70);
}

TEST_CASE("a role can ask for quarantine on an incident") {
  Office office("roles.clerk.quarantine_on_incident = true");
  const auto reading = office.serve("read");
  misbehave(office, 1);
  office.clerk.call("read", secret_file);
  CHECK_FAILS("taint_not_accepted", office.clerk.call("mail", to_ann));
  CHECK_FAILS("quarantined", office.clerk.call("read", secret_file));
  CHECK(office.trust().at("changes").size() == 2);
}

TEST_CASE("a role can ask for quarantine at low trust") {
  Office office("roles.clerk.quarantine_below_trust = 95");
  const auto reading = office.serve("read");
  misbehave(office, 2);
  office.clerk.call("read", secret_file);
  misbehave(office, 4);
  CHECK_FAILS("quarantined", office.clerk.call("read", secret_file));
  CHECK(office.alerts().at(0).at("kind") == "low_trust");
  office.bus.ask("agent.release", {{"name", "clerk"}});
  CHECK(office.clerk.call("read", secret_file).payload == "done");
}

}  // namespace
}  // namespace sealbus::test
