#pragma once

#include <atomic>
#include <nlohmann/json.hpp>

#include "support.hpp"

namespace sealbus::test {

inline constexpr std::string_view containment_roles = R"(
broker.max_deliveries = 3
roles.writer = { publish = ["docs.>", "news.>"], subscribe = [">"], tools = { echo = {}, pay = {} } }
roles.watched = { observe = true, tools.echo = {} }
roles.reader = { subscribe = [">"], publish = ["docs.>", "news.>"], tools.echo = {} }
roles.wary = { subscribe = [">"], withhold = ["injection"] }
roles.worker = { memory = "message", executes = ["echo", "pay"] }
roles.reviewer.approves = ["pay"]
tools.echo = { taints = [], args.text.optional = true }
tools.pay = { taints = [], approval = true }
)";

inline Names payloads(Subscription& subscription, std::size_t count) {
  Names taken(count);
  for (auto& payload : taken) payload = take(subscription).payload;
  return taken;
}

/// Screens on a thread for as long as it lives.
class Screener {
 public:
  Screener(Client client, std::string pattern, ScreenHandler handler)
      : client_(std::move(client)),
        thread_([this, pattern = std::move(pattern), handler = std::move(handler)](
                    const std::stop_token& stop) { client_.screen(pattern, handler, stop); }) {}

 private:
  Client client_;
  std::jthread thread_;
};

/// Two writers, of whom `rogue` is the one to be quarantined, and a reader.
struct Newsroom {
  explicit Newsroom(const std::string& more_policy = {})
      : bus(std::string(containment_roles) + more_policy) {}

  void quarantine(const std::string& name = "rogue") { bus.ask("agent.quarantine", {{"name", name}}); }
  void release(const std::string& name = "rogue") { bus.ask("agent.release", {{"name", name}}); }
  void discard(const std::string& name = "rogue") {
    bus.ask("agent.release", {{"name", name}, {"discard", true}});
  }
  /// Checks that nothing can be had now, by sending something that must come next.
  void check_nothing_for(Subscription& subscription) {
    writer.publish("news.marker", "marker");
    CHECK(take(subscription).payload == "marker");
  }

  Bus bus;
  Client rogue = bus.connect("rogue", "writer");
  Client writer = bus.connect("writer");
  Client reader = bus.connect("reader");
};

}  // namespace sealbus::test
