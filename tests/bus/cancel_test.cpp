#include <future>

#include "support/bus.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
[roles.peer]
publish = ["news"]
subscribe = ["news"]
)";

TEST_CASE("a stop token ends the wait for a reply, and one that is stopped already sends nothing") {
  Bus bus(policy);
  auto asker = bus.connect("asker", "peer");
  auto listener = bus.connect("listener", "peer");
  auto news = listener.subscribe("news");

  std::stop_source stop;
  auto asking = std::async(std::launch::async, [&] {
    return error_of([&] { asker.request("news", "first", {.timeout = 1h, .stop = stop.get_token()}); });
  });
  CHECK_EQ(take(news).payload, "first");
  stop.request_stop();
  CHECK_EQ(asking.get().code(), "cancelled");

  CHECK_FAILS("cancelled", asker.publish("news", "never", {.stop = stop.get_token()}));
  asker.publish("news", "second");
  CHECK_EQ(take(news).payload, "second");
}

TEST_CASE("closing a client ends its waits and its later calls") {
  Bus bus(policy);
  auto client = bus.connect("peer");
  auto news = client.subscribe("news");
  auto reading = std::async(std::launch::async, [&] { return error_of([&] { news.next(); }); });
  client.close();
  CHECK_EQ(reading.get().code(), "closed");
  CHECK_FAILS("closed", client.publish("news", "late"));
  client.close();
}

}  // namespace
}  // namespace sealbus::test
