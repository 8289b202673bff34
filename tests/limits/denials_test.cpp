// Past a quota, denials are counted and not stored.
#include "limits/support.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

const wire::Draft forbidden{.subject = "forbidden"};

/// Its hog is so far past its quota that it stays there for the length of any test.
struct Denied {
  Denied() { REQUIRE(hog.offer(std::vector(100, forbidden)).first_id != Id::none); }

  Limited bus{"denials_per_minute = 1"};
  Hog hog{bus};
};

}  // namespace

TEST_CASE_FIXTURE(Denied, "a flood of denials keeps its codes and its count, and takes a few entries") {
  const Id before = bus.other.publish("news.a", "").id;
  for (int count = 0; count < 100; ++count) {
    const auto outcome = hog.offer(std::vector(3, forbidden));
    REQUIRE(outcome.first_id == Id::none);
    REQUIRE((outcome.codes == Names(3, "topic_not_granted")));
  }
  CHECK(raw(bus.other.publish("news.a", "").id) < raw(before) + 40'000);
  bus.restart();
  CHECK(bus.denials("topic_not_granted") == 400);
}

TEST_CASE_FIXTURE(Denied, "the SDK reports a counted denial without an id, and goes on") {
  auto client = bus.connect("hog");
  const auto error = error_of([&] { client.publish("forbidden", ""); });
  CHECK(error.code() == "topic_not_granted");
  CHECK(error.id() == Id::none);
  CHECK(error_of([&] { client.control("status"); }).id() != Id::none);
  CHECK(error_of([&] { client.control("status"); }).id() == Id::none);
  bus.restart();
  CHECK_NOTHROW(client.publish("news.a", ""));
}

TEST_CASE_FIXTURE(Denied, "counted trees keep their counters and stay denied across resends and restarts") {
  const auto early = hog.frame_of({forbidden});
  const auto allowed = hog.frame_of({{.subject = "news.a"}});
  const auto late = hog.frame_of({forbidden, forbidden});
  CHECK(hog.offer(early).first_id == Id::none);
  const Id stored = hog.offer(allowed).first_id;
  CHECK(hog.offer(late).first_id == Id::none);

  bus.reload("roles.hog.publish = ['forbidden', 'news.>']");
  bus.restart();
  Hog again(bus);
  again.stream = hog.stream;
  REQUIRE(again.hello() == "Welcome");
  CHECK(again.offer(early).codes == Names{"topic_not_granted"});
  CHECK(again.offer(allowed).first_id == stored);
  CHECK((again.offer(late).codes == Names(2, "topic_not_granted")));
  CHECK(again.offer(hog.frame_of({forbidden})).codes == Names{""});
  CHECK(bus.denials("topic_not_granted") == 103);
}

TEST_CASE_FIXTURE(Denied, "other bytes under a counted counter learn nothing about the policy") {
  const auto counter = hog.counter;
  REQUIRE(hog.offer(hog.frame_of({forbidden})).first_id == Id::none);
  for (const auto& probe :
       {wire::Draft{.subject = "news.a"}, {.type = Type::user_request, .subject = "news.a"}}) {
    hog.counter = counter;
    CHECK(hog.offer(hog.frame_of({probe})).codes == Names{"topic_not_granted"});
  }
}

TEST_CASE_FIXTURE(Denied, "a denial that adds to its sender's exposure is stored") {
  // Another session's message has the same tags and code, so only its exposure is new.
  auto client = bus.connect("hog");
  const auto id_of = [&](const SendOptions& options) {
    return error_of([&] { client.publish("forbidden", "", options); }).id();
  };
  CHECK(id_of({.tags = {"web"}}) != Id::none);
  CHECK(id_of({.tags = {"web"}}) == Id::none);
  const Id session = client.open_session();
  CHECK(id_of({.session = session}) != Id::none);
  CHECK(id_of({.session = session}) == Id::none);
  CHECK(client.publish("news.a", "").taint == Names{"web"});
}

TEST_CASE_FIXTURE(Denied, "a flood hides nothing from detection") {
  CHECK(hog.offer({command_to("secret")}).first_id != Id::none);
  CHECK(hog.offer(std::vector(9, command_to("secret"))).first_id == Id::none);
  const auto alerts = bus.ask("alerts.list").at("alerts");
  const auto about_tool = [](const auto& alert) {
    return alert.contains("tool") && alert["tool"] == "secret";
  };
  const auto alert = std::find_if(alerts.begin(), alerts.end(), about_tool);
  REQUIRE(alert != alerts.end());
  CHECK(alert->at("count") == 10);
}

TEST_CASE("a large denied message uses the quota of many") {
  Limited bus("denials_per_minute = 10");
  Hog hog(bus);
  CHECK(hog.offer(hog.frame_of({forbidden}, std::string(limits::mib, 'x'))).first_id != Id::none);
  CHECK(hog.offer({forbidden}).first_id == Id::none);
}
