#pragma once

#include "bus/raw.hpp"

namespace sealbus::test {

inline constexpr std::string_view news_policy = R"(
[roles.writer]
publish = ["news.>"]
[roles.reader]
subscribe = ["news.>"]
[roles.auditor]
subscribe = [">"]
)";

/// A bus with a writer and a reader.
struct News {
  explicit News(std::string_view settings = "") : bus(std::string(settings) + std::string(news_policy)) {}

  void publish_numbered(int count, std::string_view topic = "news.a") {
    for (const auto& payload : numbered(count)) writer.publish_async(topic, payload);
    writer.flush();
  }

  /// All that the subscription has been sent until now.
  Names heard(Subscription& subscription, std::string_view topic = "news.a") {
    writer.publish(topic, "last");
    return payloads_until_last(subscription);
  }

  /// All that can be read from the bus's first message on.
  Names history() {
    auto all = reader.subscribe("news.>", {.from = from_start});
    return heard(all);
  }

  Bus bus;
  Client writer = bus.connect("writer");
  Client reader = bus.connect("reader");
};

}  // namespace sealbus::test
