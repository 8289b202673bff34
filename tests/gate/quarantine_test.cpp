#include <future>

#include "containment.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE_FIXTURE(Newsroom, "quarantine holds one sender's messages, in order, while others' pass") {
  auto live = reader.subscribe(">");
  reader.subscribe(">", {.group = "away"}).close();
  CHECK_FALSE(rogue.publish("news.a", "before").quarantined);
  CHECK(take(live).payload == "before");
  quarantine();
  CHECK(rogue.publish("news.a", "1").quarantined);
  CHECK_FALSE(writer.publish("news.a", "other").quarantined);
  rogue.publish("docs.b", "2");
  CHECK(take(live).payload == "other");

  auto away = reader.subscribe(">", {.group = "away"});
  auto replay = reader.subscribe(">", {.from = from_start});
  CHECK(take(away).payload == "other");
  CHECK(take(replay).payload == "other");
  away.close();

  bus.restart();
  CHECK(bus.ask("status").at("quarantined") == Names{"rogue"});
  check_nothing_for(live);
  CHECK(take(replay).payload == "marker");
  release();
  rogue.publish("news.a", "3");
  CHECK(payloads(live, 3) == Names{"1", "2", "3"});
  CHECK(payloads(replay, 4) == Names{"before", "1", "2", "3"});
  auto back = reader.subscribe(">", {.group = "away"});
  CHECK(payloads(back, 5) == Names{"before", "1", "2", "marker", "3"});
  check_nothing_for(live);
}

TEST_CASE_FIXTURE(Newsroom, "quarantine keeps a flood in order through a second quarantine") {
  constexpr int count = 5000;
  auto group = reader.subscribe(">", {.group = "team"});
  quarantine();
  for (int number = 0; number < count; ++number) {
    auto receipt = rogue.publish_async("news.a", std::to_string(number));
    if (number < 80) receipt.get();
  }
  rogue.flush();
  check_nothing_for(group);
  release();
  int in_order = 0;
  for (int number = 0; number < count; ++number) {
    in_order += take(group).payload == std::to_string(number) ? 1 : 0;
    if (number != 50) continue;
    quarantine();
    release();
  }
  CHECK(in_order == count);
  check_nothing_for(group);
}

TEST_CASE_FIXTURE(Newsroom, "quarantine holds redeliveries and retried dead letters") {
  auto group = reader.subscribe(">", {.group = "team", .manual_ack = true});
  const auto sent = rogue.publish("news.a", "bad");
  for (int delivery = 0; delivery < 3; ++delivery) group.retry(take(group));
  eventually([&] { return !bus.ask("dead_letters.list").at("dead_letters").empty(); });
  rogue.publish("news.a", "again");
  const auto in_hand = take(group);
  quarantine();
  group.retry(in_hand);
  bus.ask("dead_letters.retry", {{"id", to_string(sent.id)}});
  check_nothing_for(group);
  release();
  CHECK(payloads(group, 2) == Names{"bad", "again"});
}

TEST_CASE_FIXTURE(Newsroom, "quarantine that ends with a discard delivers nothing that was held") {
  auto live = reader.subscribe("news.>");
  reader.subscribe("news.>", {.group = "away"}).close();
  rogue.publish("news.a", "before");
  take(live);
  quarantine();
  rogue.publish("news.a", "held");
  check_nothing_for(live);
  discard();
  rogue.publish("news.a", "after");
  CHECK(take(live).payload == "after");
  auto away = reader.subscribe("news.>", {.group = "away"});
  CHECK(payloads(away, 2) == Names{"marker", "after"});
  auto replay = reader.subscribe("news.>", {.from = from_start});
  CHECK(payloads(replay, 3) == Names{"before", "marker", "after"});
}

TEST_CASE_FIXTURE(Newsroom, "quarantine holds what others attach") {
  auto forwarded = writer.subscribe("docs.>");
  rogue.publish("docs.a", "bad");
  const auto original = take(forwarded);
  auto news = reader.subscribe("news.>");
  quarantine();
  writer.publish("news.a", "see this", {.attachments = {original}});
  check_nothing_for(news);
  CHECK_FAILS("quarantined", writer.call("echo", object({{"text", ref_to(original)}})));

  SUBCASE("until the release") {
    release();
    CHECK(take(news).attachments.at(0).payload == "bad");
  }
  SUBCASE("and a discard leaves a bare reference") {
    discard();
    const auto attached = take(news).attachments.at(0);
    CHECK(attached.withheld);
    CHECK(attached.payload.empty());
  }
}

TEST_CASE_FIXTURE(Newsroom, "quarantine holds a reply, and does not silence other responders") {
  auto rogues = rogue.subscribe("docs.>");
  auto writers = writer.subscribe("docs.>");
  auto asked = std::async(std::launch::async, [&] { return reader.request("docs.a", "?").payload; });
  const auto request = take(rogues);
  take(writers);
  quarantine();
  rogue.reply(request, "from rogue");

  SUBCASE("another responder") {
    writer.reply(request, "from writer");
    CHECK(asked.get() == "from writer");
  }
  SUBCASE("a release") {
    release();
    CHECK(asked.get() == "from rogue");
  }
  SUBCASE("a discard") {
    discard();
    CHECK_FAILS("quarantined", asked.get());
  }
}

TEST_CASE_FIXTURE(Newsroom, "quarantine stops new, queued and held commands, also under observe") {
  PendingCall queued(rogue, "echo", "{}");
  PendingCall held(rogue, "pay", "{}");
  await_count(bus, "queued", 1);
  await_count(bus, "held", 1);
  quarantine();
  CHECK_FAILS("quarantined", queued.get());
  CHECK_FAILS("quarantined", held.get());

  const Tool echo(bus, "echo");
  CHECK_FAILS("quarantined", rogue.call("echo", "{}"));
  auto watched = bus.connect("watched");
  quarantine("watched");
  CHECK_FAILS("quarantined", watched.call("echo", "{}"));
  release();
  rogue.call("echo", "{}");
  CHECK(echo.runs() == 1);
}

TEST_CASE_FIXTURE(Newsroom, "quarantine voids an approver's approvals") {
  auto reviewer = bus.connect("reviewer");
  PendingCall approved(writer, "pay", "{}");
  await_count(bus, "held", 1);
  held_call(rogue, "pay", "{}");
  const auto holds = reviewer.holds();
  reviewer.approve(holds.at(0).command);
  quarantine("reviewer");
  CHECK_FAILS("quarantined", approved.get());
  CHECK_FAILS("quarantined", reviewer.approve(holds.at(1).command));
  CHECK_FAILS("quarantined", reviewer.reject(holds.at(1).command));
  CHECK_FAILS("quarantined", reviewer.holds());
  CHECK(bus.ask("status").at("held") == 1);
}

TEST_CASE_FIXTURE(Newsroom, "quarantine gives an executor no commands, and holds its result") {
  std::promise<void> may_finish;
  const Tool slow(bus, "echo", [finishes = may_finish.get_future().share()](const Command& /*command*/) {
    finishes.wait();
    return "slow";
  });
  PendingCall running(writer, "echo", "{}");
  eventually([&] { return slow.runs() == 1; });
  quarantine("worker");
  may_finish.set_value();
  CHECK_FAILS("deadline_passed", writer.call("echo", "{}", {.timeout = 1s}));
  CHECK(slow.runs() == 1);

  SUBCASE("until the release") {
    release("worker");
    CHECK(running.get().payload == "slow");
  }
  SUBCASE("or discards it") {
    discard("worker");
    CHECK_FAILS("outcome_unknown", running.get());
  }
  CHECK(writer.call("echo", "{}").payload == "slow");
}

TEST_CASE_FIXTURE(Newsroom, "quarantine hands an agent nothing, and its group takes over") {
  auto own = rogue.subscribe("docs.>");
  auto member = rogue.subscribe("news.>", {.group = "team", .manual_ack = true});
  reader.publish("news.a", "in hand");
  take(member);
  quarantine();
  auto colleague = writer.subscribe("news.>", {.group = "team"});
  CHECK(take(colleague).payload == "in hand");
  reader.publish("docs.a", "later");
  CHECK_FAILS("no_responders", reader.request("docs.a", "?"));
  CHECK_FALSE(own.next(100ms));
  release();
  CHECK(take(own).payload == "later");
}

TEST_CASE_FIXTURE(Newsroom, "quarantine is the operator's, and follows the name") {
  CHECK_FAILS("operator_only", rogue.control("agent.quarantine", R"({"name": "writer"})"));
  CHECK_FAILS("unknown_agent", quarantine("nobody"));
  CHECK_FAILS("invalid_input", quarantine("operator"));
  CHECK_FAILS("not_found", release());
  CHECK_FAILS("too_large",
              bus.ask("agent.quarantine", {{"name", "rogue"}, {"reason", std::string(2000, 'x')}}));
  bus.ask("agent.quarantine", {{"name", "rogue"}, {"reason", "odd calls"}});
  quarantine();
  CHECK_FAILS("operator_only", rogue.control("agent.release", R"({"name": "rogue"})"));
  CHECK_FAILS("invalid_input", bus.ask("agent.release", {{"name", "rogue"}, {"discard", "yes"}}));
  remove_agent(bus, "rogue");
  bus.add("rogue", "writer");
  CHECK(bus.ask("agent.show", {{"name", "rogue"}}).at("quarantine").at("reason") == "odd calls");
  release();
  CHECK(bus.ask("agent.show", {{"name", "rogue"}}).at("quarantine").is_null());
}
