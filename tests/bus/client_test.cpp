#include <future>
#include <map>
#include <set>

#include "bus/news.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE_FIXTURE(News, "many threads share one client") {
  constexpr int threads = 8;
  constexpr int each = 150;
  auto news = reader.subscribe("news.thread.*");
  auto questions = reader.subscribe("news.ask");
  auto responder = std::async(std::launch::async, [&] {
    for (const auto& question : questions) reader.reply(question, question.payload);
  });

  const auto talk = [&](const std::string& name) {
    int right_answers = 0;
    for (int number = 0; number < each; ++number) {
      const auto payload = std::to_string(number);
      if (number % 3 == 0) {
        writer.publish("news.thread." + name, payload);
      } else {
        writer.publish_async("news.thread." + name, payload);
      }
      if (number % 10 == 0)
        right_answers += writer.request("news.ask", name + payload).payload == name + payload;
    }
    writer.flush();
    return right_answers;
  };
  std::vector<std::future<int>> talkers;
  for (const auto& name : numbered(threads)) talkers.push_back(std::async(std::launch::async, talk, name));

  std::map<std::string, Names> heard;
  for (int count = 0; count < threads * each; ++count) {
    const auto message = take(news);
    heard[message.topic].push_back(message.payload);
  }
  for (auto& talker : talkers) CHECK(talker.get() == each / 10);
  for (const auto& topic : heard) CHECK(topic.second == numbered(each));
  questions.close();
  responder.get();
}

TEST_CASE_FIXTURE(News, "threads that share a subscription each get a message while the others are busy") {
  auto shared = reader.subscribe("news.a", {.manual_ack = true});
  std::vector<std::future<Message>> workers(4);
  for (auto& worker : workers) worker = std::async(std::launch::async, [&] { return take(shared); });
  std::set<Id> taken;
  for (const auto& payload : numbered(4)) {
    // The harder case is when all are waiting already.
    static_cast<void>(workers.back().wait_for(20ms));
    writer.publish("news.a", payload);
  }
  for (auto& worker : workers) taken.insert(worker.get().id);
  CHECK(taken.size() == 4);
}

TEST_CASE_FIXTURE(News, "flush reports the first denial that nobody has seen") {
  const auto seen = writer.publish_async("other.seen", "");
  writer.publish_async("news.a", "between");
  const auto unseen = writer.publish_async("news.a", "", {.tags = {"invented"}});
  writer.publish_async("other.later", "");
  CHECK_FAILS("topic_not_granted", seen.get());

  const auto error = error_of([&] { writer.flush(); });
  CHECK(error.code() == "unknown_tag");
  CHECK(unseen.ready());
  CHECK(error_of([&] { unseen.get(); }).id() == error.id());
  CHECK_NOTHROW(writer.flush());
  CHECK(history() == Names{"between"});
}

TEST_CASE_FIXTURE(News, "what is published during an outage arrives once the broker is back") {
  auto news = reader.subscribe("news.a");
  bus.stop();
  CHECK_FAILS("no_broker", Client(bus.add("writer"), {.patience = 50ms}));
  CHECK_FAILS("timed_out", writer.publish("news.a", "0", {.timeout = 50ms}));
  writer.publish_async("news.a", "1");
  CHECK_FAILS("timed_out", writer.flush(50ms));
  bus.start();
  CHECK(heard(news) == numbered(2));
}

TEST_CASE_FIXTURE(News, "a client sends what is pending before it goes, and its receipts outlive it") {
  std::vector<PendingReceipt> receipts;
  {
    auto brief = bus.connect("writer");
    for (const auto& payload : numbered(2000)) receipts.push_back(brief.publish_async("news.a", payload));
  }
  CHECK(receipts.back().ready());
  CHECK(receipts.back().get().id > receipts.front().get().id);
  CHECK((history() == numbered(2000)));
}

TEST_CASE_FIXTURE(News, "a subscription that outlives its client says so, and its group loses nothing") {
  std::optional<Client> brief = bus.connect("reader");
  auto member = brief->subscribe("news.a", {.group = "team", .manual_ack = true});
  auto idle = brief->subscribe("news.b");
  auto waiting = std::async(std::launch::async, [&] { return error_of([&] { take(idle); }).code(); });
  publish_numbered(10);
  for (int count = 0; count < 7; ++count) member.ack(take(member));
  take(member);
  brief.reset();

  CHECK(waiting.get() == "closed");
  CHECK_FAILS("closed", take(member));
  auto next = reader.subscribe("news.a", {.group = "team"});
  CHECK(heard(next) == Names{"7", "8", "9"});
}

TEST_CASE_FIXTURE(News, "close wakes a thread that waits for a message") {
  auto news = reader.subscribe("news.a");
  CHECK_FALSE(news.next(1ms));
  auto waiting = std::async(std::launch::async, [&] { return news.next(); });
  static_cast<void>(waiting.wait_for(20ms));
  news.close();
  CHECK_FALSE(waiting.get());
}

TEST_CASE_FIXTURE(News, "a client does not talk to another bus's broker") {
  const Bus other(news_policy);
  CHECK_FAILS("no_broker", Client(bus.add("writer"), {.address = other.endpoint(), .patience = 50ms}));
  CHECK_FAILS("no_broker", Client(bus.add("writer"), {.address = "not an address"}));
}
