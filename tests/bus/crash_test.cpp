#include <atomic>
#include <csignal>
#include <future>

#include "bus/news.hpp"
#include "support/process.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE_FIXTURE(News, "after kill -9 every acknowledged message is there, once, with its lineage") {
  std::optional<Process> broker;
  const auto serve = [&] { broker.emplace(Names{sealbus_program, "serve", "--dir", bus.directory().root}); };
  auto live = reader.subscribe("news.a");
  bus.stop();
  serve();

  // Each burst descends from the last message of the one before.
  struct Sent {
    Receipt receipt;
    Id parent;
  };
  std::atomic<int> bursts = 0;
  auto publish = [&](const std::stop_token& stop) {
    std::vector<Sent> sent;
    Ref parent = writer.publish("news.root", "", {.source = "https://example.com/"});
    for (; !stop.stop_requested(); ++bursts) {
      std::vector<PendingReceipt> pending;
      pending.reserve(300);
      for (std::size_t index = 0; index < 300; ++index) {
        pending.push_back(
            writer.publish_async("news.a", std::to_string(sent.size() + index), {.parents = {parent}}));
      }
      for (const auto& receipt : pending) sent.push_back({receipt.get(), parent.id});
      parent = sent.back().receipt;
    }
    writer.publish("news.a", "last");
    return sent;
  };
  const std::stop_source stop;
  auto publishing = std::async(std::launch::async, publish, stop.get_token());
  auto listening = std::async(std::launch::async, [&] { return payloads_until_last(live); });
  for (int kill = 0; kill < 4; ++kill) {
    CHECK_NOTHROW(eventually([&, until = bursts + 10] { return bursts >= until; }));
    CHECK(broker->stop(SIGKILL).status == 128 + SIGKILL);
    serve();
  }
  stop.request_stop();
  const auto sent = publishing.get();
  CHECK((listening.get() == numbered(sent.size())));

  broker->stop(SIGKILL);
  serve();
  auto replay = reader.subscribe("news.a", {.from = from_start});
  std::size_t intact = 0;
  for (const auto& [receipt, parent] : sent) {
    const auto message = take(replay);
    intact += message.id == receipt.id && message.digest == receipt.digest &&
              message.parents == std::vector{parent} && message.taint == Names{"external"};
  }
  CHECK(intact == sent.size());
  CHECK(take(replay).payload == "last");
  replay.close();
  live.close();
}
