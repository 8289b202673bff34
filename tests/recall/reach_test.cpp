#include <atomic>

#include "base/clock.hpp"
#include "recall/fleet.hpp"

namespace sealbus::test {
namespace {

TEST_CASE_FIXTURE(Fleet, "a recall tags what descends without naming a parent, and nothing else") {
  const Tool send(*this, "send");
  auto analyst = connect("analyst");
  auto second = connect("second", "analyst");
  auto bystander = connect("bystander", "analyst");
  auto docs = analyst.subscribe("docs.*");
  auto notes = second.subscribe("notes.late");
  const auto early = analyst.publish("notes.early", "Before it read anything.");
  const auto poison = page();
  take(docs);
  const auto late = analyst.publish("notes.late", "No parent.");
  take(notes);
  const Id sent = second.call("send", "{}").parents.front();
  bystander.call("send", "{}");

  const auto preview = ask("recall.preview", {{"id", to_string(poison.id)}});
  CHECK_EQ(exposure("second"), Names{"external", "web"});
  const auto radius = recall(poison.id);
  CHECK_EQ(preview["counts"], radius["counts"]);
  CHECK_EQ(radius["state"], "applied");
  CHECK_EQ(radius["counts"]["messages"], 4);
  CHECK_EQ(radius["window"]["from"], node(poison.id)["time"]);
  CHECK_EQ(column(radius["agents"], "name"), Names{"analyst", "scout", "second", "worker"});
  CHECK_EQ(column(radius["executed"], "id"), Names{to_string(sent)});
  CHECK(radius["executed"][0]["breach"] == true);

  const auto alerts = ask("alerts.list", {{"kind", "breach"}})["alerts"];
  CHECK_EQ(column(alerts, "agent"), Names{"second"});
  CHECK_EQ(column(alerts, "input"), Names{to_string(poison.id)});

  restart();
  CHECK(is_tagged(late.id, radius));
  CHECK_FALSE(is_tagged(early.id, radius));
  CHECK_FAILS("recalled", second.call("send", "{}"));
  CHECK_FALSE(bystander.call("send", "{}").failed);
  CHECK_EQ(send.runs(), 3);
  CHECK_EQ(ask("policy.replay", {{"text", fleet_policy}})["changed"], 0);
}

TEST_CASE_FIXTURE(Fleet, "a recall passes through a store, also if its executor has since been removed") {
  auto analyst = connect("analyst");
  auto reader = connect("reader", "analyst");
  auto other = connect("other", "analyst");
  auto docs = analyst.subscribe("docs.*");
  const Tool write(*this, "write");
  const auto poison = page();
  take(docs);
  analyst.call("write", path("a"));
  {
    const Tool read(*this, "read", {}, "former");
    reader.call("read", path("a"));
    other.call("read", path("b"));
  }
  remove_agent(*this, "former");

  const auto radius = recall(poison.id);
  CHECK_EQ(column(radius["stores"], "key"), Names{"/files/a"});
  CHECK(is_exposed("reader", radius));
  CHECK_FALSE(is_exposed("other", radius));
  const Tool read(*this, "read");
  CHECK(has_item(other.call("read", path("a")).taint, radius["tag"]));

  lift(radius);
  CHECK_EQ(other.call("read", path("a")).taint, Names{"external", "web"});
}

TEST_CASE_FIXTURE(Fleet, "what only carried a recalled reference still only carries it") {
  const Tool send(*this, "send");
  auto planner = connect("planner");
  auto analyst = connect("analyst");
  auto docs = planner.subscribe("docs.*");
  auto notes = analyst.subscribe("notes.*");
  const auto poison = page();
  const auto reference = take(docs);
  const auto passed = planner.publish("notes.fwd", "See this.", {.attachments = {reference}});
  take(notes);

  const auto radius = recall(poison.id);
  CHECK(has_item(node(passed.id)["carried"], radius["tag"]));
  CHECK(is_exposed("analyst", radius));
  CHECK_EQ(exposure("planner"), clean);
  CHECK_FAILS("recalled", planner.call("send", "{}", {.parents = {passed}}));
  CHECK_FALSE(planner.call("send", "{}").failed);
}

TEST_CASE_FIXTURE(Fleet, "no declassifier sheds a recall's tag, and no policy or sender can name it") {
  auto judge = connect("judge");
  auto analyst = connect("analyst");
  auto docs = judge.subscribe("docs.*");
  auto notes = analyst.subscribe("notes.*");
  const auto poison = page();
  take(docs);
  judge.publish("notes.verdict", R"({"ok":true})");
  CHECK_EQ(take(notes).taint, clean);

  const auto radius = recall(poison.id);
  const std::string tag = radius["tag"];
  CHECK_EQ(exposure("analyst"), Names{tag});
  CHECK_EQ(judge.publish("notes.verdict", R"({"ok":true})").taint, Names{tag});
  CHECK_FAILS("invalid_policy",
              reload(std::string(fleet_policy) + "[tools.x]\naccepts = [\"" + tag + "\"]\n"));
  CHECK_FAILS("invalid_input", scout.publish("docs.x", "", {.tags = {tag}}));
}

TEST_CASE_FIXTURE(Fleet, "a recall keeps to the sessions that were exposed, and stops at a clearing") {
  const Tool browse(*this, "browse");
  const Tool send(*this, "send");
  auto host = connect("host");
  auto analyst = connect("analyst");
  const Id spoilt = host.open_session();
  const Id other = host.open_session();
  host.call("browse", url(poisoned_url), {.session = spoilt});
  host.call("browse", url("https://good.example/"), {.session = other});
  analyst.call("browse", url(poisoned_url));
  ask("agent.clear", {{"name", "analyst"}});

  const auto radius = recall({{"source", poisoned_url}});
  CHECK_EQ(radius["counts"]["inputs"], 2);
  CHECK_EQ(radius["counts"]["sessions"], 1);
  CHECK_FAILS("recalled", host.call("send", "{}", {.session = spoilt}));
  CHECK_FALSE(host.call("send", "{}", {.session = other}).failed);
  CHECK_FALSE(analyst.call("send", "{}").failed);
}

TEST_CASE_FIXTURE(Fleet, "held and queued commands are cancelled, under observe too") {
  auto analyst = connect("analyst");
  auto observer = connect("observer");
  auto fetcher = connect("fetcher", "scout");
  auto docs = analyst.subscribe("docs.*");
  auto observed = observer.subscribe("docs.*");
  page();
  take(docs);
  take(observed);
  PendingCall held(analyst, "pay", "{}");
  PendingCall queued(observer, "send", "{}");
  PendingCall fetching(fetcher, "browse", url(poisoned_url));
  PendingCall innocent(fetcher, "browse", url("https://good.example/"));
  await_count(*this, "held", 1);
  await_count(*this, "queued", 3);

  CHECK_EQ(ask("recall.preview", {{"source", poisoned_url}})["counts"]["cancelled"], 3);
  CHECK_EQ(recall({{"source", poisoned_url}})["counts"]["cancelled"], 3);
  CHECK_FAILS("recalled", held.get());
  CHECK_FAILS("recalled", queued.get());
  CHECK_FAILS("source_recalled", fetching.get());
  CHECK_FAILS("recalled", observer.call("send", "{}"));
  const Tool browse(*this, "browse");
  CHECK_FALSE(innocent.get().failed);
}

TEST_CASE_FIXTURE(Fleet, "waiting messages are set aside until every recall of them is lifted") {
  auto analyst = connect("analyst");
  auto other = connect("other", "scout");
  analyst.subscribe("docs.*", {.group = "team"});
  const auto poison = page();
  const auto by_id = recall(poison.id);
  const auto by_domain = recall({{"source", "evil.example"}, {"match", "domain"}});
  auto docs = analyst.subscribe("docs.*", {.group = "team"});
  const auto next_is_new = [&] {
    const auto fresh = other.publish("docs.page", "Fresh.");
    return take(docs).id == fresh.id;
  };
  CHECK(next_is_new());
  CHECK_EQ(ask("recall.show", {{"id", by_id["recall"]}})["counts"]["set_aside"], 1);

  lift(by_id);
  CHECK(next_is_new());
  CHECK_FALSE(is_tagged(poison.id, by_id));
  CHECK(is_tagged(poison.id, by_domain));
  CHECK_EQ(exposure("scout"), Names{"external", by_domain["tag"], "web"});
  CHECK_FAILS("invalid_input", lift(by_id));

  restart();
  const auto inherited = scout.publish("docs.page", "Logged with the tag.");
  CHECK(next_is_new());
  lift(by_domain);
  CHECK_EQ(take(docs).id, poison.id);
  const auto second = take(docs);
  CHECK_EQ(second.id, inherited.id);
  CHECK_EQ(second.taint, Names{"external", "web"});
  CHECK_EQ(page().taint, Names{"external", "web"});
  CHECK_EQ(column(ask("recall.list")["recalls"], "state"), Names{"lifted", "lifted"});
}

TEST_CASE_FIXTURE(Fleet, "recalling a key tags what it signed since then, and revokes it") {
  const auto before = scout.publish("docs.page", "Its owner's.");
  const Time earlier = wall_clock();
  eventually([&] { return wall_clock() > earlier; });
  const Time leaked = wall_clock();
  const auto after = scout.publish("docs.page", "A thief's.");
  const auto key = ask("key.list", {{"name", "scout"}})["keys"][0]["id"];

  const auto radius = recall({{"key", key}, {"since_ms", raw(leaked)}});
  CHECK_EQ(column(radius["inputs"], "id"), Names{to_string(after.id)});
  CHECK_FALSE(is_tagged(before.id, radius));
  CHECK_EQ(ask("key.list", {{"name", "scout"}})["keys"][0]["state"], "revoked");
}

TEST_CASE_FIXTURE(Fleet, "recalling an approver's key finds the commands that it approved") {
  const Tool pay(*this, "pay");
  auto analyst = connect("analyst");
  const auto pay_through = [&](Client approver) {
    PendingCall call(analyst, "pay", "{}");
    await_count(*this, "held", 1);
    const auto command = approver.holds().at(0).command;
    approver.approve(command);
    return std::pair(command.id, call.get().id);
  };
  const auto honest = pay_through(connect("honest", "reviewer"));
  const auto stolen = pay_through(connect("robbed", "reviewer"));

  const auto radius = recall({{"key", ask("key.list", {{"name", "robbed"}})["keys"][0]["id"]}});
  CHECK_EQ(column(radius["executed"], "id"), Names{to_string(stolen.first)});
  CHECK(is_tagged(stolen.second, radius));
  CHECK_FALSE(is_tagged(honest.second, radius));
}

TEST_CASE_FIXTURE(Fleet, "a command waits for a recall that has yet to reach its sender") {
  const Tool send(*this, "send");
  auto analyst = connect("analyst");
  auto innocent = connect("innocent", "analyst");
  auto docs = analyst.subscribe("docs.page");
  // A survey for a source begins with the oldest messages.
  for (int count = 0; count < 40000; ++count) scout.publish_async("docs.bulk", "x");
  scout.flush(4 * patience);
  page();
  take(docs);

  ask("recall", {{"source", poisoned_url}});
  PendingCall harmless(innocent, "send", "{}");
  CHECK_FAILS("recalled", analyst.call("send", "{}"));
  CHECK_FALSE(harmless.get().failed);
  CHECK_EQ(send.runs(), 1);
}

TEST_CASE_FIXTURE(Fleet, "an unclear recall is refused") {
  CHECK_FAILS("invalid_input", recall(json::object()));
  CHECK_FAILS("invalid_input", recall({{"id", "1000"}, {"source", poisoned_url}}));
  CHECK_FAILS("invalid_input", recall({{"source", " "}, {"match", "prefix"}}));
  CHECK_FAILS("invalid_input", recall({{"source", poisoned_url}, {"match", "fuzzy"}}));
  CHECK_FAILS("not_found", recall(Id{999999000}));
  CHECK_FAILS("not_found", recall({{"key", "0000000000000001"}}));
  CHECK_FAILS("not_found", ask("recall.lift", {{"id", "1000"}}));
  CHECK_FAILS("operator_only", scout.control("recall", R"({"source": "x"})"));
  CHECK(ask("recall.list")["recalls"].empty());
}

TEST_CASE_FIXTURE(Fleet, "a long recall misses nothing that is sent meanwhile, even across a restart") {
  constexpr std::size_t backlog = 30000;
  auto relay = connect("relay");
  auto docs = relay.subscribe("docs.page");
  const auto poison = page();
  Ref last = take(docs);
  for (std::size_t count = 0; count < backlog; ++count) scout.publish_async("docs.bulk", "x");
  scout.flush(4 * patience);

  // The relay remembers nothing, so only the tag of the link before can taint the next.
  std::vector<Id> chain;
  std::atomic<std::size_t> links = 0;
  std::jthread traffic([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++links) {
      last = relay.publish("notes.chain", "x", {.parents = {last}});
      chain.push_back(last.id);
    }
  });
  eventually([&] { return links > 3; });
  const auto id = ask("recall", {{"id", to_string(poison.id)}})["recall"];
  SUBCASE("in one go") {}
  SUBCASE("with a restart") { restart(); }
  eventually([&] { return ask("recall.list")["recalls"][0]["state"] == "applied"; });
  eventually([&, seen = links.load()] { return links > seen + 1; });
  traffic = {};

  const auto radius = ask("recall.show", {{"id", id}, {"limit", 1}});
  CHECK_EQ(radius["counts"]["messages"], 1 + backlog + chain.size());
  CHECK(radius["truncated"] == true);
  for (const Id link : chain) REQUIRE(is_tagged(link, radius));
}

}  // namespace
}  // namespace sealbus::test
