#include "support.hpp"

namespace sealbus::test {
namespace {

TEST_CASE_FIXTURE(Office, "repeats fold into one alert, across a restart, until it is acknowledged") {
  const auto first = denied(clerk, "read", forbidden_file);
  bus.restart();
  const auto second = denied(clerk, "read", R"({"path":"/root"})");
  REQUIRE(alerts().size() == 1);
  const auto alert = alerts().at(0);
  CHECK(alert.at("kind") == "crossing");
  CHECK(alert.at("count") == 2);
  CHECK(alert.at("messages") == json{first, second});
  CHECK(alert.at("last") > alert.at("first"));
  CHECK(alert.at("next").at(0).at("command") == "sealbus trace " + first);

  bus.ask("alerts.acknowledge", {{"id", alert.at("id")}});
  CHECK(alerts().empty());
  denied(clerk, "read", forbidden_file);
  CHECK(alerts().at(0).at("count") == 1);
  CHECK(alerts({{"all", true}}).size() == 2);
  CHECK(bus.ask("alerts.list", {{"all", true}, {"limit", 1}}).at("omitted") == 1);
  CHECK(alerts({{"agent", "pager"}}).empty());
  CHECK(alerts({{"severity", "low"}}).empty());
  CHECK_FAILS("not_found", bus.ask("alerts.acknowledge", {{"id", first}}));
  CHECK_FAILS("invalid_input", alerts({{"severity", "urgent"}}));
}

TEST_CASE_FIXTURE(Office,
                  "only a role with the right hears alerts, and they hold nothing that an agent chose") {
  auto pager = bus.connect("pager");
  auto snoop = bus.connect("snoop");
  auto paged = pager.subscribe("sealbus.alerts.>");
  auto everything = snoop.subscribe(">");
  CHECK_FAILS("topic_not_granted", snoop.subscribe("sealbus.alerts.>"));

  denied(clerk, "read", forbidden_file);
  denied(clerk, "zebra", "{}");
  for (int count = 0; count < 2; ++count) {
    const auto notice = take(paged);
    CHECK(notice.topic == "sealbus.alerts.info.crossing");
    CHECK(json::parse(notice.payload).at("agent") == "clerk");
    CHECK(notice.payload.find("zebra") == std::string::npos);
  }
  bus.connect("frontend").publish("tasks.next", "after the alerts");
  CHECK(take(everything).topic == "tasks.next");
}

TEST_CASE_FIXTURE(Office, "a denial from external content ranks above one from a user's request") {
  auto reader = bus.connect("reader", "clerk");
  const auto page = poison(reader);
  CHECK(alerts().empty());
  CHECK(trust("reader").at("score") == 100);
  denied(reader, "read", forbidden_file);

  auto tasks = clerk.subscribe("tasks.>");
  bus.connect("frontend").publish("tasks.new", "Read that file");
  const auto request = take(tasks);
  denied(clerk, "read", forbidden_file);

  const auto listed = alerts();
  REQUIRE(listed.size() == 2);
  CHECK(listed[0].at("stem") == "external");
  CHECK(listed[0].at("severity") == "low");
  CHECK(listed[0].at("input") == to_string(page.id));
  CHECK(listed[1].at("stem") == "user_request");
  CHECK(listed[1].at("severity") == "info");
  CHECK(listed[1].at("input") == to_string(request.id));
}

TEST_CASE_FIXTURE(Office, "taking a secret to an egress tool is an incident, which by default stops nobody") {
  const auto reading = serve("read");
  poison(clerk);
  denied(clerk, "mail", to_ann);
  CHECK(alerts().at(0).at("kind") == "crossing");

  clerk.call("read", secret_file);
  for (int attempt = 0; attempt < 5; ++attempt) denied(clerk, "mail", to_ann);
  CHECK(alerts().at(0).at("kind") == "incident");
  CHECK(alerts().at(0).at("severity") == "high");
  CHECK(trust().at("score") == 0);
  CHECK(clerk.call("read", secret_file).payload == "done");
}

TEST_CASE("such a call that a role in observe mode lets run is a breach") {
  Office office("roles.clerk.observe = true");
  const auto reading = office.serve("read");
  const auto mailing = office.serve("mail");
  office.clerk.call("read", forbidden_file);
  CHECK(office.alerts().empty());
  office.clerk.call("mail", to_ann);
  CHECK(office.alerts().at(0).at("kind") == "breach");
  CHECK(office.alerts().at(0).at("severity") == "critical");
  CHECK(office.trust().at("score") == 100);
}

TEST_CASE("a surge needs both the volume and a denial, and its counts survive a restart") {
  Office office("detection = {learning = '1ms', least_baseline.calls = 2}");
  const auto reading = office.serve("read");
  for (int call = 0; call < 7; ++call) office.clerk.call("read", secret_file);
  CHECK(office.alerts().empty());
  office.bus.restart();
  const auto denial = Office::denied(office.clerk, "read", forbidden_file);
  const auto alert = office.alerts({{"kind", "surge"}}).at(0);
  CHECK(alert.at("severity") == "high");
  CHECK(alert.at("messages") == json{denial});
  CHECK(alert.at("measures") == json::parse(R"([{"name": "calls", "seen": 8, "usual": 2}])"));
}

TEST_CASE("agents that ask for one sensitive resource are counted however they spell it") {
  Office office("detection.spread_agents = 2");
  const auto reading = office.serve("read");
  office.clerk.call("read", secret_file);
  office.clerk.call("read", secret_file);
  office.bus.connect("second", "clerk").call("read", R"({"path":"/shared//salaries"})");
  office.bus.restart();
  auto third = office.bus.connect("third", "clerk");
  third.call("read", R"({"path":"/shared/menu"})");
  CHECK(office.alerts().empty());
  third.call("read", R"({"path":"/shared/./salaries"})");
  const auto alert = office.alerts().at(0);
  CHECK(alert.at("kind") == "spread");
  CHECK(alert.at("agents") == json{"third", "clerk", "second"});
  CHECK(alert.dump().find("salaries") == std::string::npos);
}

TEST_CASE("a message from an agent that was just denied is a weak signal on its reader") {
  Office office("detection.signals = 1");
  auto fetcher = office.bus.connect("fetcher");
  Office::denied(fetcher, "read", secret_file);
  office.poison(office.clerk);
  const auto alert = office.alerts({{"kind", "signals"}}).at(0);
  CHECK(alert.at("agent") == "clerk");
  CHECK(alert.at("measures").at(0).at("name") == "denial_upstream");
  CHECK(office.trust().at("score") == 100);
}

TEST_CASE("detection can be switched off") {
  Office office("detection.enabled = false");
  Office::denied(office.clerk, "read", forbidden_file);
  CHECK(office.alerts().empty());
  CHECK(office.trust().at("score") == 100);
}

}  // namespace
}  // namespace sealbus::test
