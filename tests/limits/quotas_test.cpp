// What an agent may have at once. Each limit binds that agent alone, and gives way when it lets go.
#include "limits/support.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE("an agent's connections are limited, and the SDK says so") {
  Limited bus("connections = 2");
  const auto first = bus.connect("hog");
  std::optional second(bus.connect("hog"));
  const auto error = error_of([&] { bus.connect("hog"); });
  CHECK(error.code() == "quota_reached");
  CHECK(error.denial().rule == "limits.connections");
  CHECK_NOTHROW(bus.connect("another", "hog"));

  second.reset();
  RawClient third(bus.add("hog"));
  eventually([&] { return third.hello() == "Welcome"; });
}

TEST_CASE("a full broker still admits the operator") {
  Limited bus("", "limits.total_connections = 2");
  CHECK(error_of([&] { bus.connect("hog"); }).denial().rule == "limits.total_connections");
  CHECK_NOTHROW(Client(bus.directory().key_file("operator")).control("status"));
}

TEST_CASE("new streams are limited, and resuming one is not") {
  Limited bus("streams_per_minute = 1");
  Hog hog(bus);
  CHECK(RawClient(bus.add("hog")).hello() == "quota_reached");
  CHECK(hog.hello() == "Welcome");
}

TEST_CASE("subscriptions count across an agent's connections, and a reload applies at once") {
  Limited bus("subscriptions = 2");
  auto first = bus.connect("hog");
  auto second = bus.connect("hog");
  const auto one = first.subscribe("news.a");
  std::optional two(second.subscribe("news.b"));
  CHECK_FAILS("quota_reached", second.subscribe("news.c"));
  two.reset();
  const auto three = second.subscribe("news.c");
  bus.reload(std::string(limited_roles) + "subscriptions = 3");
  CHECK_NOTHROW(second.subscribe("news.d"));
}

TEST_CASE("groups count against their creator until an operator removes them") {
  Limited bus("groups = 1");
  auto hog = bus.connect("hog");
  hog.subscribe("news.a", {.group = "old"});
  bus.restart();
  CHECK_FAILS("quota_reached", hog.subscribe("news.a", {.group = "new"}));
  auto peer = bus.connect("peer", "hog");
  auto joined = peer.subscribe("news.a", {.group = "old", .manual_ack = true});
  bus.other.publish("news.a", "in hand");
  CHECK(take(joined).payload == "in hand");

  const auto groups = bus.ask("groups.list").at("groups");
  REQUIRE(groups.size() == 1);
  CHECK(groups[0].at("created_by") == "hog");
  CHECK(groups[0].at("members") == 1);
  CHECK(groups[0].at("unacknowledged") == 1);
  bus.ask("groups.remove", {{"id", groups[0].at("id")}});
  CHECK_FAILS("not_found", joined.next(patience));
  CHECK_FAILS("not_found", bus.ask("groups.remove", {{"id", groups[0].at("id")}}));

  auto anew = hog.subscribe("news.a", {.group = "old"});
  bus.other.publish("news.a", "later");
  CHECK(take(anew).payload == "later");
}

TEST_CASE("sessions count until they close or expire, also after a restart") {
  Limited bus("sessions = 2");
  auto hog = bus.connect("hog");
  hog.open_session({.ttl = 0ms});
  const Id first = hog.open_session();
  hog.open_session();
  CHECK_FAILS("quota_reached", hog.open_session());
  bus.restart();
  CHECK_FAILS("quota_reached", hog.open_session());
  hog.close_session(first);
  CHECK_NOTHROW(hog.open_session());
}

TEST_CASE("waiting commands and holds are limited within a tree, across trees and after a restart") {
  Limited bus("commands = 2\nholds = 1");
  Hog hog(bus);
  const auto first = hog.offer(std::vector(3, command_to("work")));
  CHECK((first.codes == Names{"", "", "quota_reached"}));
  auto payment = command_to("pay");
  CHECK(hog.offer({payment}).codes == Names{"awaiting_approval"});
  // A retry joins its hold, and so needs no room.
  CHECK(hog.offer({payment}).codes == Names{"awaiting_approval"});
  payment.idempotency_key = "another";
  CHECK(hog.offer({payment}).codes == Names{"quota_reached"});

  bus.restart();
  Hog again(bus);
  CHECK(again.offer({command_to("work")}).codes == Names{"quota_reached"});
  bus.connect("hog").withdraw(first.first_id);
  CHECK(again.offer({command_to("work")}).codes == Names{""});
}

TEST_CASE("callers take turns at a tool") {
  Limited bus("");
  Hog hog(bus);
  Hog modest(bus, "modest");
  hog.offer(std::vector(100, command_to("work")));
  const Id late = modest.offer({command_to("work")}).first_id;

  RawClient worker(bus.add("worker"));
  REQUIRE(worker.hello() == "Welcome");
  wire::Builder builder;
  worker.send(builder, fb::CreateSubscribeDirect(builder, 1, nullptr, "work"));
  REQUIRE(worker.outcome() == "Subscribed");
  worker.grant(2);
  worker.parcels();
  CHECK(Id{worker.parcels().Get(0)->first_id()} == late);
}

TEST_CASE("a member that never acknowledges holds only so much of its group's work") {
  Limited bus("unacknowledged = 5");
  Hog hog(bus);
  hog.subscribe("news.a", "team");
  hog.grant(1000);
  hog.drain();
  Hog sender(bus, "sender");
  const Id first = sender.offer(std::vector<wire::Draft>(20, {.subject = "news.a"})).first_id;
  CHECK(hog.parcels().Get(0)->leaves()->size() == 5);
  CHECK(hog.drain().empty());

  sender.subscribe("news.a", "team");
  sender.grant(1);
  CHECK(sender.parcels().Get(0)->leaves()->Get(0) == 5);

  const std::vector<fb::Run> done{{raw(first), raw(first) + 3}};
  wire::Builder builder;
  hog.send(builder, fb::CreateFlowDirect(builder, 1, 1000, 1 << 20, &done));
  CHECK(hog.parcels().Get(0)->leaves()->size() == 3);
}
