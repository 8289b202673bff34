#include <future>

#include "base/limits.hpp"
#include "bus/news.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE_FIXTURE(News, "wildcards match the same topics live and from the log") {
  const Names topics{"news.a", "news.b", "news.a.b", "news.b.b", "news.a.b.c", "news.ab", "news.été"};
  const std::pair<std::string, Names> cases[] = {
      {"news.a", {"news.a"}},
      {"news.*", {"news.a", "news.b", "news.ab", "news.été"}},
      {"news.*.b", {"news.a.b", "news.b.b"}},
      {"news.a.>", {"news.a.b", "news.a.b.c"}},
      {"news.>", topics},
  };
  std::vector<Subscription> live;
  for (const auto& [pattern, expected] : cases) live.push_back(reader.subscribe(pattern));
  for (const auto& topic : topics) writer.publish_async(topic, topic);
  writer.publish("news.a", "last");
  writer.publish("news.a.b", "last");

  auto subscription = live.begin();
  for (const auto& test : cases) {
    INFO(test.first);
    auto replay = reader.subscribe(test.first, {.from = from_start});
    CHECK(payloads_until_last(*subscription++) == test.second);
    CHECK(payloads_until_last(replay) == test.second);
  }
}

TEST_CASE_FIXTURE(News, "a role reaches only its own topics") {
  for (const auto* pattern : {">", "*.a", "news", "other.a", "sealbus.holds.>"}) {
    CHECK_FAILS("topic_not_granted", reader.subscribe(pattern));
  }
  CHECK_FAILS("invalid_input", reader.subscribe("news.>.a"));
  CHECK_FAILS("invalid_input", reader.subscribe("news.a", {.group = "no spaces"}));
  CHECK_FAILS("topic_not_granted", writer.subscribe("news.a"));
  CHECK_FAILS("invalid_input", writer.publish("news.*", "wild"));

  auto auditor = bus.connect("auditor");
  auto everything = auditor.subscribe(">");
  CHECK_FAILS("topic_not_granted", writer.publish("other.a", "denied"));
  CHECK_FAILS("topic_not_granted", reader.publish("news.a", "denied"));
  auto replay = auditor.subscribe(">", {.from = from_start});
  CHECK(heard(everything).empty());
  CHECK(payloads_until_last(replay).empty());
}

TEST_CASE_FIXTURE(News, "a reload cuts off the subscriptions that it no longer allows") {
  auto wide = reader.subscribe("news.>");
  auto narrow = reader.subscribe("news.a");
  bus.reload("roles.writer.publish = ['news.>']\nroles.reader.subscribe = ['news.a']");
  CHECK(heard(narrow).empty());
  CHECK_FAILS("topic_not_granted", take(wide));

  bus.reload("roles.writer.publish = ['news.>']");
  CHECK_FAILS("no_role", take(narrow));
}

TEST_CASE_FIXTURE(News, "every subscriber gets every message, in order") {
  auto other = bus.connect("other", "reader");
  std::array subscriptions{reader.subscribe("news.a"), reader.subscribe("news.a"), other.subscribe("news.*"),
                           other.subscribe("news.a", {.group = "one"}),
                           other.subscribe("news.a", {.group = "two"})};
  publish_numbered(3000);
  writer.publish("news.a", "last");
  for (auto& subscription : subscriptions) CHECK((payloads_until_last(subscription) == numbered(3000)));
}

TEST_CASE_FIXTURE(News, "`from` starts anywhere in a tree, and `limit` takes no more") {
  std::vector<PendingReceipt> receipts;
  for (const auto& payload : numbered(10)) receipts.push_back(writer.publish_async("news.a", payload));

  auto some = reader.subscribe("news.a", {.from = receipts[5].get().id, .limit = 2});
  Names payloads;
  for (const auto& message : some) payloads.push_back(message.payload);
  CHECK(payloads == Names{"5", "6"});
  CHECK(reader.lookup(receipts[6].get().id).digest == receipts[6].get().digest);
  CHECK_FAILS("unknown_parent", reader.lookup(receipts[4].get().id));
  CHECK_FAILS("unknown_parent", reader.lookup(receipts[7].get().id));

  auto fresh = reader.subscribe("news.a");
  CHECK(heard(fresh).empty());
}

TEST_CASE_FIXTURE(News, "the broker sends no more than it has credit for") {
  RawClient client(bus.add("reader"));
  REQUIRE(client.hello() == "Welcome");
  client.subscribe("news.a");
  for (const auto& payload : numbered(5)) writer.publish("news.a", payload);
  CHECK(client.drain().empty());
  client.grant(2);
  CHECK(client.parcels().size() == 2);
  const auto bytes_sent = client.last_frame().size();
  client.grant(2);
  CHECK(client.drain().empty());

  // The frame that crosses the byte credit is the last.
  client.grant(5, bytes_sent + 1);
  CHECK(client.parcels().size() == 1);
  CHECK(client.drain().empty());
  client.grant(5);
  CHECK(client.parcels().size() == 2);
}

TEST_CASE_FIXTURE(News, "a stalled subscriber delays nobody, and later misses nothing") {
  auto sleeper = bus.connect("sleeper", "reader");
  auto stalled = sleeper.subscribe("news.a");
  auto eager = reader.subscribe("news.a");
  writer.publish("news.a", "first");
  REQUIRE(take(stalled).payload == "first");
  REQUIRE(take(eager).payload == "first");

  // Every other message is someone else's, so the backlog is more runs than a queue keeps in memory.
  constexpr int count = 40'000;
  for (const auto& payload : numbered(count)) {
    writer.publish_async("news.a", payload);
    writer.publish_async("news.b", "");
  }
  CHECK((heard(eager) == numbered(count)));
  CHECK((payloads_until_last(stalled) == numbered(count)));
  CHECK(heard(stalled).empty());
}

TEST_CASE_FIXTURE(News, "the largest payload travels, and one byte more is refused at once") {
  auto news = reader.subscribe("news.a");
  std::string payload(limits::payload_bytes + 1, 'x');
  CHECK_FAILS("too_large", writer.publish("news.a", payload));
  payload.pop_back();
  writer.publish_async("news.a", "before");
  const auto first = writer.publish("news.a", payload);
  writer.publish("news.a", payload, {.attachments = {first}});

  CHECK(take(news).payload == "before");
  CHECK((take(news).payload == payload));
  const auto both = take(news);
  CHECK((both.payload == payload && both.attachments.at(0).payload == payload));
}

TEST_CASE_FIXTURE(News, "a reply goes to the asker alone") {
  auto auditor = bus.connect("auditor");
  RawClient snoop(bus.add("snoop", "writer"));
  REQUIRE(snoop.hello() == "Welcome");
  auto questions = reader.subscribe("news.ask");
  auto reply = std::async(std::launch::async, [&] { return writer.request("news.ask", "question"); });
  const auto question = take(questions);
  CHECK(question.expects_reply);
  CHECK_FAILS("unknown_parent", auditor.reply(question, "never handed the question"));
  const auto answer = reader.reply(question, "private");
  const auto received = reply.get();
  CHECK(received.payload == "private");
  CHECK(received.parents == std::vector{question.id});

  wire::Builder builder;
  snoop.send(builder, fb::CreateAwait(builder, raw(question.id)));
  CHECK(snoop.drain().empty());
  auto everything = auditor.subscribe(">", {.from = from_start});
  CHECK(heard(everything) == Names{"question"});
  CHECK_FAILS("unknown_parent", auditor.lookup(answer.id));
}

TEST_CASE_FIXTURE(News, "a request fails at once if nobody listens, and is never delivered") {
  // Waiting out these timeouts would outlast the suite.
  CHECK_FAILS("no_responders", writer.request("news.ask", "nobody", {.timeout = 1h}));
  reader.subscribe("news.ask", {.group = "gone"}).close();
  CHECK_FAILS("no_responders", writer.request("news.ask", "nobody left", {.timeout = 1h}));

  auto deaf = reader.subscribe("news.ask");
  CHECK(error_of([&] { writer.request("news.ask", "stale", {.timeout = 50ms}); }).kind() ==
        ErrorKind::timed_out);
  CHECK(heard(deaf, "news.ask").empty());
}

TEST_CASE_FIXTURE(News, "a reply finds its asker across a restart") {
  auto questions = reader.subscribe("news.ask");
  auto reply = std::async(std::launch::async, [&] { return writer.request("news.ask", "question"); });
  const auto question = take(questions);
  bus.restart();
  reader.reply(question, "answer");
  CHECK(reply.get().payload == "answer");
  CHECK(heard(questions, "news.ask").empty());
}
