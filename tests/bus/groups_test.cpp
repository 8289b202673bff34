#include <algorithm>
#include <set>

#include "admin/operator.hpp"
#include "bus/news.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

struct Group : News {
  explicit Group(int max_deliveries = 3)
      : News("broker.max_deliveries = " + std::to_string(max_deliveries) + "\n") {
    join().close();
  }

  Subscription join(SubscribeOptions options = {}) {
    options.group = "team";
    return reader.subscribe("news.a", options);
  }

  bool revive(Id message) {
    try {
      bus.ask("dead_letters.retry", {{"id", to_string(message)}});
      return true;
    } catch (const Error& error) {
      CHECK(error.code() == "not_found");
      return false;
    }
  }
};

/// Takes a frame of messages for the group, and reports the whole frame as failed if one is "poison".
/// Returns those that it finished.
Names work_or_crash(RawClient& member, std::uint64_t& granted) {
  member.grant(granted + 100);
  Names payloads;
  std::vector<fb::Run> ids;
  for (const auto* parcel : member.parcels()) {
    const wire::Column bodies(*parcel->batch()->bodies());
    for (std::size_t index = 0; index < bodies.size(); ++index) {
      const auto id = parcel->first_id() + parcel->leaves()->Get(index);
      ids.emplace_back(id, id + 1);
      payloads.emplace_back(wire::payload_of(bodies[index]));
    }
  }
  granted += ids.size();
  const bool crashes = std::ranges::count(payloads, "poison") > 0;
  wire::Builder builder;
  member.send(builder,
              fb::CreateFlowDirect(builder, 1, 0, 0, crashes ? nullptr : &ids, crashes ? &ids : nullptr));
  return crashes ? Names() : payloads;
}

}  // namespace

TEST_CASE_FIXTURE(Group, "a group shares its messages, each once") {
  auto first = join();
  auto second = join();
  publish_numbered(200);
  Names payloads;
  std::array<int, 2> shares{};
  eventually([&] {
    for (int member = 0; member < 2; ++member) {
      if (const auto message = (member == 0 ? first : second).next(0ms)) {
        payloads.push_back(message->payload);
        ++shares.at(member);
      }
    }
    return payloads.size() >= 200;
  });
  std::ranges::sort(payloads, {}, [](const std::string& text) { return std::stoi(text); });
  CHECK(payloads == numbered(200));
  CHECK(std::ranges::min(shares) > 0);
}

TEST_CASE_FIXTURE(Group, "another role cannot drain a group by borrowing its name") {
  auto auditor = bus.connect("auditor");
  auto namesake = auditor.subscribe("news.a", {.group = "team"});
  publish_numbered(3);
  CHECK(heard(namesake) == numbered(3));
  auto member = join();
  CHECK(payloads_until_last(member) == numbered(3));
}

TEST_CASE_FIXTURE(Group, "a group keeps its place while its members and the broker restart") {
  publish_numbered(100);
  Names payloads;
  for (int life = 0; life < 4; ++life) {
    auto client = bus.connect("reader");
    auto member = client.subscribe("news.a", {.group = "team", .from = from_start});
    for (int count = 0; count < 25; ++count) {
      payloads.push_back(take(member).payload);
      if (life == 1 && count == 10) bus.restart();
    }
    member.close();
    if (life == 2) bus.restart();
  }
  CHECK(payloads == numbered(100));
  auto member = join();
  CHECK(heard(member).empty());
}

TEST_CASE_FIXTURE(Group, "only what was not acknowledged comes again") {
  publish_numbered(4);
  auto member = join({.manual_ack = true});
  for (int count = 0; count < 4; ++count) {
    if (const auto message = take(member); count % 2 == 0) member.ack(message);
  }
  member.close();
  auto next = join();
  CHECK(heard(next) == Names{"1", "3"});
}

TEST_CASE_FIXTURE(Group, "an exception gives back the message in hand") {
  publish_numbered(3);
  const auto fail_on_second = [&] {
    auto member = join();
    take(member);
    take(member);
    throw std::logic_error("the handler failed");
  };
  CHECK_THROWS_AS(fail_on_second(), std::logic_error);
  auto next = join();
  CHECK(heard(next) == Names{"1", "2"});
}

TEST_CASE_FIXTURE(Group, "a message comes again after ack_wait") {
  writer.publish("news.a", "slow");
  auto member = join({.manual_ack = true, .ack_wait = 50ms});
  const auto first = take(member);
  CHECK(take(member).id == first.id);
}

TEST_CASE_FIXTURE(Group, "a member that hangs gives back all that it had fetched ahead") {
  constexpr int count = 2000;
  publish_numbered(count);
  auto hung = join({.ack_wait = 1s});
  for (int number = 0; number < count / 2; ++number) take(hung);

  auto healthy = join();
  std::set<int> numbers;
  while (numbers.size() <= count / 2) CHECK(numbers.insert(std::stoi(take(healthy).payload)).second);
  CHECK(*numbers.begin() == count / 2 - 1);

  healthy.close();
  CHECK(heard(hung).empty());
}

TEST_CASE("what a dead member held goes to the others, or in the end to the dead letters") {
  for (const int max_deliveries : {1, 2}) {
    Group group(max_deliveries);
    const auto id = group.writer.publish("news.a", "orphan").id;
    {
      RawClient doomed(group.bus.add("reader"));
      REQUIRE(doomed.hello() == "Welcome");
      doomed.subscribe("news.a", "team");
      doomed.grant(1);
      REQUIRE(doomed.outcome() == "Delivery");
    }
    if (max_deliveries == 1) eventually([&] { return group.revive(id); });
    auto survivor = group.join();
    CHECK(take(survivor).id == id);
  }
}

TEST_CASE_FIXTURE(Group, "a message that keeps failing is a dead letter until an operator retries it") {
  const auto id = writer.publish("news.a", "poison").id;
  auto member = join();
  for (int delivery = 0; delivery < 3; ++delivery) {
    CHECK_FALSE(revive(id));
    const auto message = take(member);
    CHECK(message.id == id);
    member.retry(message);
  }
  CHECK(heard(member).empty());

  bus.restart();
  CHECK(revive(id));
  CHECK(take(member).id == id);
  CHECK_FALSE(revive(id));
}

TEST_CASE("the neighbours of a poison message do not follow it to the dead letters") {
  for (const int max_deliveries : {2, 3, 5}) {
    INFO("max_deliveries = ", max_deliveries);
    Group group(max_deliveries);
    std::vector<Id> ids;
    for (const auto* payload : {"a", "b", "poison", "c", "d"}) {
      ids.push_back(group.writer.publish("news.a", payload).id);
    }
    RawClient member(group.bus.add("reader"));
    REQUIRE(member.hello() == "Welcome");
    member.subscribe("news.a", "team");
    Names finished;
    for (std::uint64_t granted = 0; finished.size() < 4;) {
      for (auto& payload : work_or_crash(member, granted)) finished.push_back(std::move(payload));
    }
    CHECK(finished == Names{"a", "b", "c", "d"});
    CHECK(member.drain().empty());
    for (const Id id : ids) CHECK(group.revive(id) == (id == ids[2]));
  }
}
