#include <future>

#include "containment.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

std::string screening(const std::string& role, const std::string& pattern, const std::string& tag) {
  return "roles." + role + " = { publish = ['docs.>'], taints = ['external'], screen = { topics = ['" +
         pattern + "'], tags = ['" + tag + "'] } }\n";
}

Names classify(const Message& message) { return message.payload == "evil" ? Names{"injection"} : Names{}; }

struct Screened : Newsroom {
  Screened() : Newsroom(screening("screener", "docs.>", "injection")) {}

  Screener start(ScreenHandler handler = classify) {
    return {bus.connect("screener"), "docs.>", std::move(handler)};
  }
  nlohmann::json screen() { return bus.ask("status").at("screens").at(0); }
  void await_waiting(int count) {
    eventually([&] { return screen().at("waiting") == count; });
  }
  void reload(const std::string& screens) { bus.reload(std::string(containment_roles) + screens); }
};

}  // namespace

TEST_CASE_FIXTURE(Screened, "screening waits for a screener on every route, visibly and across a restart") {
  auto live = reader.subscribe(">");
  auto group = reader.subscribe(">", {.group = "team"});
  const auto evil = writer.publish("docs.a", "evil");
  writer.publish("docs.b", "fine");
  auto replay = reader.subscribe(">", {.from = evil.id});
  CHECK_FAILS("not_screened", writer.publish("news.a", "see this", {.attachments = {evil}}));
  CHECK_FAILS("not_screened", writer.call("echo", object({{"text", ref_to(evil)}})));
  CHECK_FAILS("unknown_parent", reader.lookup(evil.id));
  check_nothing_for(live);
  CHECK(take(group).payload == "marker");
  CHECK(take(replay).payload == "marker");

  bus.restart();
  await_waiting(2);
  CHECK(screen().at("screeners") == 0);
  const auto screener = start();
  for (auto* subscription : {&live, &group, &replay}) {
    const auto first = take(*subscription);
    CHECK(first.payload == "evil");
    CHECK(first.taint == Names{"injection"});
    // The screener has read the first, and its role has a tag of its own.
    CHECK(take(*subscription).taint == clean);
  }
  await_waiting(0);
  CHECK_FAILS("taint_not_accepted", reader.call("echo", "{}"));
  CHECK(rogue.publish("news.a", "clean").taint == clean);
  CHECK(writer.publish("news.a", "see this", {.attachments = {evil}}).taint == Names{"injection"});
}

TEST_CASE_FIXTURE(Screened, "screening adds tags that withhold obeys, and removes none") {
  auto wary = bus.connect("wary");
  auto docs = wary.subscribe("docs.>");
  const auto screener = start();
  writer.publish("docs.a", "evil", {.source = "https://example.com/"});
  writer.publish("docs.a", "fine");
  const auto evil = take(docs);
  CHECK(evil.withheld);
  CHECK(evil.taint == Names{"external", "injection"});
  CHECK(take(docs).payload == "fine");
}

TEST_CASE_FIXTURE(Screened, "screening keeps the order when a later verdict comes first") {
  auto all = reader.subscribe(">");
  std::promise<void> may_finish;
  std::atomic<bool> has_begun = false;
  const auto slow = start([&, finishes = may_finish.get_future().share()](const Message& /*message*/) {
    has_begun = true;
    finishes.wait();
    return Names{};
  });
  writer.publish("docs.a", "1");
  eventually([&] { return has_begun.load(); });
  const auto quick = start();
  writer.publish("docs.a", "2");
  await_waiting(1);
  check_nothing_for(all);
  auto replay = reader.subscribe(">", {.from = from_start});
  CHECK(take(replay).payload == "marker");
  may_finish.set_value();
  CHECK(payloads(all, 2) == Names{"1", "2"});
  CHECK(payloads(replay, 2) == Names{"1", "2"});
}

TEST_CASE_FIXTURE(Screened, "screening shares a stream among screeners, with many verdicts to an order") {
  constexpr int count = 3000;
  auto docs = reader.subscribe("docs.>");
  std::array<std::atomic<int>, 2> shares{};
  {
    const auto counting = [&](int screener) {
      return [&shares, screener](const Message& message) {
        ++shares.at(screener);
        return message.payload.ends_with('7') ? Names{"injection"} : Names{};
      };
    };
    const auto first = start(counting(0));
    const auto second = start(counting(1));
    eventually([&] { return screen().at("screeners") == 2; });
    for (int number = 0; number < count; ++number) writer.publish_async("docs.a", std::to_string(number));
    writer.flush();
    int right = 0;
    for (int number = 0; number < count; ++number) {
      const auto message = take(docs);
      right +=
          message.payload == std::to_string(number) && message.taint.empty() == (number % 10 != 7) ? 1 : 0;
    }
    CHECK(right == count);
  }
  CHECK(shares[0] > 0);
  CHECK(shares[1] > 0);
  CHECK(shares[0] + shares[1] == count);
  docs.close();
  CHECK(std::ranges::count(read_log(bus), "screen", &Record::subject) < count / 2);
}

TEST_CASE_FIXTURE(Screened, "screening passes what no screener can finish, with every tag") {
  auto docs = reader.subscribe("docs.>");
  for (const char* payload : {"1", "fatal", "2"}) writer.publish("docs.a", payload);
  std::atomic<int> attempts = 0;
  const auto screener = start([&](const Message& message) {
    if (message.payload != "fatal") return Names{};
    ++attempts;
    throw std::runtime_error("too much");
  });
  CHECK(take(docs).taint == clean);
  CHECK(take(docs).taint == Names{"injection", "unscreened"});
  CHECK(take(docs).taint == clean);
  CHECK(attempts == 3);
}

TEST_CASE_FIXTURE(Screened, "screening takes only its own role's verdicts, tags and messages") {
  auto docs = reader.subscribe("docs.>");
  const auto sent = writer.publish("docs.a", "evil");
  auto screener = bus.connect("screener");
  CHECK_FAILS("not_screener", reader.screen("docs.>", classify));
  CHECK_FAILS("not_screener", screener.screen("docs.a", classify));
  CHECK_FAILS("topic_not_granted", screener.subscribe("docs.>"));
  CHECK_FAILS("unknown_tag", screener.screen("docs.>", [](const Message&) { return Names{"external"}; }));

  const auto verdict =
      R"({"pattern": "docs.>", "verdicts": [{"tags": [], "ids": [")" + to_string(sent.id) + "\"]}]}";
  CHECK_FAILS("not_screener", reader.control("screen", verdict));
  CHECK_FAILS("unknown_parent", bus.connect("idle", "screener").control("screen", verdict));
  CHECK_FAILS("invalid_input", screener.control("screen", R"({"pattern": "docs.>", "verdicts": [7]})"));
  const auto proper = start();
  CHECK(take(docs).taint == Names{"injection"});
}

TEST_CASE_FIXTURE(Screened, "screening covers requests, but not the screener's own") {
  auto client = bus.connect("screener");
  const auto screener = start(
      [&](const Message& /*message*/) { return Names{client.request("docs.opinion", "evil?").payload}; });
  eventually([&] { return screen().at("screeners") == 1; });
  CHECK_FAILS("no_responders", writer.request("docs.a", "?"));

  auto docs = reader.subscribe("docs.>");
  auto asked = std::async(std::launch::async, [&] { return writer.request("docs.a", "?").payload; });
  const auto opinion = take(docs);
  CHECK(opinion.sender == "screener");
  reader.reply(opinion, "injection");
  const auto request = take(docs);
  CHECK(request.taint == Names{"injection"});
  reader.reply(request, "answer");
  CHECK(asked.get() == "answer");
}

TEST_CASE_FIXTURE(Screened, "screening follows the policy") {
  auto all = reader.subscribe(">");
  writer.publish("docs.a", "evil");
  check_nothing_for(all);

  SUBCASE("removing it frees what waited, and adding it covers what comes later") {
    reload("");
    CHECK(take(all).taint == clean);
    CHECK(bus.ask("status").at("screens").empty());
    reload(screening("screener", "docs.>", "injection"));
    writer.publish("docs.a", "new");
    auto replay = reader.subscribe(">", {.from = from_start});
    CHECK(payloads(replay, 2) == Names{"evil", "marker"});
    check_nothing_for(replay);
  }
  SUBCASE("another role and pattern take over what waited") {
    reload(screening("guard", "docs.*", "injection"));
    check_nothing_for(all);
    const Screener guard(bus.connect("guard"), "docs.*", classify);
    CHECK(take(all).taint == Names{"injection"});
  }
  SUBCASE("a message passes every screen that matches") {
    reload(screening("screener", "docs.>", "injection") + screening("editor", "*.a", "dull"));
    writer.publish("docs.a", "evil");
    const auto screener = start();
    CHECK(take(all).taint == Names{"injection"});
    await_waiting(0);
    check_nothing_for(all);
    const Screener editor(bus.connect("editor"), "*.a", [](const Message&) { return Names{"dull"}; });
    CHECK(take(all).taint == Names{"dull", "injection"});
  }
}

TEST_CASE_FIXTURE(Screened, "screening lets a quarantined sender's messages neither block nor slip by") {
  auto docs = reader.subscribe("docs.>");
  rogue.publish("docs.a", "evil");
  writer.publish("docs.a", "1");
  quarantine();
  rogue.publish("docs.a", "2");
  {
    const auto screener = start();
    CHECK(take(docs).payload == "1");
  }
  release();
  auto replay = reader.subscribe(">", {.from = from_start});
  check_nothing_for(replay);
  const auto screener = start();
  CHECK(take(docs).taint == Names{"injection"});
  CHECK(take(docs).payload == "2");
}

TEST_CASE_FIXTURE(Screened, "screening ignores a quarantined screener") {
  auto docs = reader.subscribe("docs.>");
  std::promise<void> may_finish;
  std::atomic<int> seen = 0;
  const Screener lax(bus.connect("lax", "screener"), "docs.>",
                     [&, finishes = may_finish.get_future().share()](const Message& /*message*/) {
                       ++seen;
                       finishes.wait();
                       return Names{};
                     });
  writer.publish("docs.a", "evil");
  eventually([&] { return seen == 1; });
  quarantine("lax");
  may_finish.set_value();
  writer.publish("docs.a", "evil");
  CHECK(screen().at("screeners") == 0);
  const auto screener = start();
  CHECK(take(docs).taint == Names{"injection"});
  CHECK(take(docs).taint == Names{"injection"});
  CHECK(seen == 1);
}

TEST_CASE_FIXTURE(Screened, "screening needs topics and tags, and a role that reads") {
  CHECK_FAILS("invalid_policy", reload("roles.s.screen.topics = ['a']"));
  CHECK_FAILS("invalid_policy", reload(screening("s", "sealbus.holds.>", "x")));
  CHECK_FAILS("invalid_policy",
              reload("roles.s = { withhold = ['x'], screen = { topics = ['a'], tags = ['x'] } }"));
}
