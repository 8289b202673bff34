#include <atomic>
#include <fstream>

#include "recall/fleet.hpp"

namespace sealbus::test {
namespace {

/// An analyst has read a page, which has then been recalled. The scout has been dealt with.
struct Poisoned : Fleet {
  Poisoned() {
    auto docs = analyst->subscribe("docs.*");
    const auto poison = page();
    take(docs);
    radius = recall(poison.id);
    ask("agent.clear", {{"name", "scout"}});
  }

  Names states() { return column(ask("recall.exposed")["agents"], "state"); }

  std::atomic<int> resets = 0;
  std::optional<Client> analyst = connect("analyst");
  json radius;
};

TEST_CASE_FIXTURE(Poisoned, "an agent is cleared once it has been asked and its hook has returned") {
  const Tool send(*this, "send");
  CHECK_FAILS("reset_not_asked", analyst->control("reset.begin"));
  CHECK_FAILS("reset_not_asked", analyst->control("reset.end"));
  CHECK_EQ(states(), Names{"not_asked"});

  CHECK_EQ(column(recover()["remaining"], "state"), Names{"no_hook"});
  CHECK_FAILS("reset_not_asked", analyst->control("reset.end"));
  analyst->on_reset([&] {
    if (++resets == 1) throw std::runtime_error("The model is busy.");
  });
  eventually([&] { return states() == Names{"failed"}; });
  CHECK_FAILS("recalled", analyst->call("send", "{}"));

  CHECK_EQ(recover(), json{{"recovered", {"analyst"}}, {"remaining", json::array()}});
  CHECK_EQ(resets, 2);
  CHECK_EQ(analyst->call("send", "{}").taint, clean);
  CHECK_FAILS("reset_not_asked", analyst->control("reset.begin"));

  // A later recall of the same page knows of the reset.
  const auto again = recall({{"source", poisoned_url}});
  CHECK_EQ(again["counts"]["executed"], 0);
  CHECK_EQ(exposure("analyst"), clean);
}

TEST_CASE_FIXTURE(Poisoned, "an agent that is offline is asked when it connects, also after a restart") {
  analyst.reset();
  restart();
  CHECK_EQ(column(recover()["remaining"], "state"), Names{"offline"});
  restart();
  analyst.emplace(connect("analyst"));
  analyst->on_reset([&] { ++resets; });
  eventually([&] { return states().empty(); });
  CHECK_EQ(resets, 1);
}

TEST_CASE_FIXTURE(Poisoned, "what an agent is handed or admits to while it resets is not forgotten") {
  auto docs = analyst->subscribe("docs.*");
  ask("recall.recover");
  analyst->control("reset.begin");
  const auto meanwhile = scout.publish("docs.page", "Meanwhile.", {.tags = {"web"}});
  take(docs);
  analyst->publish("notes.own", "Read off the bus.", {.source = "https://good.example/"});
  analyst->control("reset.end");
  eventually([&] { return states().empty(); });
  CHECK_EQ(exposure("analyst"), Names{"external", "web"});
  CHECK(is_exposed("analyst", recall(meanwhile.id)));
}

TEST_CASE_FIXTURE(Fleet, "messages that the SDK had buffered come again with their taint, or not at all") {
  auto analyst = connect("analyst");
  auto other = connect("other", "scout");
  auto docs = analyst.subscribe("docs.*");
  // A quick reader is sent messages ahead.
  for (int count = 0; count < 64; ++count) other.publish_async("docs.page", "Warm up.");
  for (int count = 0; count < 64; ++count) take(docs);
  const auto poison = page();
  const auto honest = other.publish("docs.page", "Honest.", {.tags = {"web"}});
  eventually([&] { return !ask("trace", {{"id", to_string(honest.id)}, {"down", true}})["agents"].empty(); });

  REQUIRE(is_exposed("analyst", recall(poison.id)));
  analyst.on_reset([] {});
  CHECK_EQ(recover()["recovered"], json{"analyst"});
  CHECK_EQ(exposure("analyst"), clean);
  CHECK_EQ(take(docs).id, honest.id);
  CHECK_EQ(exposure("analyst"), Names{"web"});
}

TEST_CASE_FIXTURE(Poisoned, "every connected client of an agent must reset") {
  auto replica = connect("analyst");
  analyst->on_reset([&] { ++resets; });
  CHECK_EQ(column(recover()["remaining"], "state"), Names{"no_hook"});
  eventually([&] { return resets == 1; });
  CHECK(is_exposed("analyst", radius));
  replica.on_reset([&] { ++resets; });
  eventually([&] { return states().empty(); });
  CHECK_EQ(resets, 2);
}

TEST_CASE_FIXTURE(Poisoned, "a client that was away during the reset brings the taint back") {
  // The broker moves, and only a new client finds it.
  const auto moved = free_endpoint();
  stop();
  const auto policy = directory().read_policy();
  auto elsewhere = policy;
  elsewhere.replace(elsewhere.find(endpoint()), endpoint().size(), moved);
  std::ofstream(directory().policy_file()) << elsewhere;
  {
    const broker::BackgroundBroker broker(directory());
    admin::Operator admin(directory());
    Client replica(directory().key_file("analyst"), {.address = moved});
    replica.on_reset([] {});
    CHECK_EQ(admin::recover(admin, json::object(), patience)["recovered"], json{"analyst"});
  }
  std::ofstream(directory().policy_file()) << policy;
  start();
  CHECK_FAILS("recalled", analyst->call("send", "{}"));
  analyst->on_reset([&] { ++resets; });
  eventually([&] { return states().empty(); });
}

}  // namespace
}  // namespace sealbus::test
