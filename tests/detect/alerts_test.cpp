#include "support.hpp"

namespace sealbus::test {
namespace {

TEST_CASE_FIXTURE(Office, "only a role with the right subscribes to alerts") {
  CHECK(alerts().empty());
  CHECK(trust().at("score") == 100);
  bus.connect("pager").subscribe("sealbus.alerts.>");
  CHECK_FAILS("topic_not_granted", bus.connect("snoop").subscribe("sealbus.alerts.>"));
  CHECK_FAILS("not_found", bus.ask("alerts.acknowledge", {{"id", "1000"}}));
  CHECK_FAILS("invalid_input", alerts({{"severity", "urgent"}}));
}

}  // namespace
}  // namespace sealbus::test
