// Rates hold an agent back without an error, and agents take turns.
#include "broker/inbox.hpp"
#include "limits/support.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

/// The broker's inbox on a clock that the test sets. A key's id is its agent's name.
struct Turns {
  static constexpr std::uint64_t hog = 1;
  static constexpr std::uint64_t modest = 2;

  void add(std::uint64_t agent, std::uint32_t connection, std::size_t count, std::size_t bytes = 0) {
    wire::Builder builder;
    const auto frame =
        wire::request(builder, fb::CreateSubscribeDirect(builder, 1, std::string(bytes, 'x').c_str()));
    while (count-- > 0) inbox.add({{connection, identity::KeyId{agent}}, frame});
  }

  static std::size_t count_of(const std::vector<broker::Arrival>& round, std::uint64_t agent) {
    return std::ranges::count_if(
        round, [&](const auto& arrival) { return arrival.inbound.caller.key_id == identity::KeyId{agent}; });
  }

  limits::PerAgent allowed;
  Time now = wall_clock();
  broker::Inbox inbox{[this](identity::KeyId key) { return Allowance{to_string(key), allowed}; }};
};

}  // namespace

TEST_CASE_FIXTURE(Turns, "many connections get no more of a round than one") {
  for (std::uint32_t connection = 1; connection <= 1000; ++connection) add(hog, connection, 2);
  add(modest, 0, 1000);
  const auto round = inbox.take(now);
  CHECK(count_of(round, hog) == limits::turn_frames);
  CHECK(count_of(round, modest) == limits::turn_frames);
}

TEST_CASE_FIXTURE(Turns, "a large frame costs its agent the next turns, unless nobody else wants them") {
  add(hog, 1, 3, 16 * limits::mib);
  add(modest, 2, 4 * limits::turn_frames);
  CHECK(count_of(inbox.take(now), hog) == 1);
  for (int round = 0; round < 4; ++round) {
    const auto frames = inbox.take(now);
    CHECK((count_of(frames, hog) == 0 && count_of(frames, modest) == limits::turn_frames));
  }
  CHECK(count_of(inbox.take(now), hog) == 1);
}

TEST_CASE_FIXTURE(Turns, "costly frames give way to others', and stay in order") {
  for (const std::size_t bytes : {100, 200, 300}) add(hog, 1, 1, bytes);
  add(modest, 2, 1);
  std::vector<std::size_t> served;
  eventually([&] {
    inbox.serve(inbox.take(now), [&](const broker::Arrival& arrival) {
      served.push_back(arrival.inbound.frame.bytes().size() / 100);
      std::this_thread::sleep_for(limits::turn_time);
    });
    return served.size() == 4;
  });
  CHECK((served == std::vector<std::size_t>{1, 0, 2, 3}));
}

TEST_CASE_FIXTURE(Turns, "a rate lets through a second's worth at once, and then its pace") {
  allowed.requests_per_second = 10;
  add(hog, 1, 100);
  CHECK(inbox.take(now).size() == 10);
  CHECK(inbox.take(now).empty());
  CHECK(inbox.take(now + 500ms).size() == 5);
  CHECK(inbox.take(now - 1h).empty());
  CHECK(inbox.take(now + 1h).size() == 10);
}

TEST_CASE("an agent over its rate waits, still reads, and holds up nobody") {
  std::string limit;
  SUBCASE("messages") { limit = "messages_per_second = 1"; }
  SUBCASE("bytes") { limit = "bytes_per_second = '10B'"; }
  Limited bus(limit);
  Hog hog(bus);
  Hog reader(bus);
  auto news = bus.other.subscribe("news.a");
  hog.offer(std::vector<wire::Draft>(1000, {.subject = "news.b"}));
  hog.send(hog.frame_of({{.subject = "news.a"}}, "held back"));

  reader.subscribe("news.a");
  reader.grant(1);
  bus.other.publish("news.a", "first");
  CHECK(take(news).payload == "first");
  CHECK(reader.outcome() == "Delivery");
  bus.reload(limited_roles);
  CHECK(take(news).payload == "held back");
  CHECK(hog.outcome() == "Receipts");
}

TEST_CASE("an agent that runs too far ahead of its rate is told to resend, and loses nothing") {
  Limited bus("bytes_per_second = '1KiB'\nbacklog = '32MiB'");
  Hog hog(bus);
  const std::string payload(12 * limits::mib, 'x');
  hog.offer(hog.frame_of({{.subject = "news.a"}}, std::string(limits::mib, 'x')));
  const auto frame = hog.frame_of({{.subject = "news.a"}}, payload);
  for (int count = 0; count < 3; ++count) hog.send(frame);
  // Either the inbox refuses the frames, or the transport cut them off on their way there.
  eventually([&] { return bus.ask("status").at("connections") == 1; });

  bus.reload(limited_roles);
  Hog again(bus);
  again.stream = hog.stream;
  REQUIRE(again.hello() == "Welcome");
  CHECK(again.offer(frame).codes == Names{""});
}

TEST_CASE("an agent with more subscriptions than turns gets every one served") {
  Limited bus("");
  auto hog = bus.connect("hog");
  std::vector<Subscription> subscriptions;
  subscriptions.reserve(3 * limits::turn_queues);
  while (subscriptions.size() < 3 * limits::turn_queues) subscriptions.push_back(hog.subscribe("news.a"));
  bus.other.publish("news.a", "for all");
  for (auto& subscription : subscriptions) CHECK(take(subscription).payload == "for all");
}
