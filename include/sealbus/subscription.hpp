#pragma once

#include <iterator>
#include <memory>
#include <optional>

#include "sealbus/message.hpp"

namespace sealbus {

namespace client {
class Feed;
}

/// Messages on the topics that match a pattern. Threads that share one should set `manual_ack`.
class Subscription {
 public:
  explicit Subscription(std::shared_ptr<client::Feed> feed);
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription&&) = delete;
  /// Closes. If an exception is on its way, the message in hand is delivered again.
  ~Subscription();

  /// Waits for a message. Empty at the timeout, at the `limit`, and once closed.
  std::optional<Message> next(std::optional<Duration> timeout = std::nullopt);
  void ack(const Ref& message);
  /// Has the message delivered again. After the policy's `max_deliveries` it becomes a dead letter.
  void retry(const Ref& message);
  /// Gives back what was not read and wakes any thread in next().
  void close();
  /// Closes as an exception would: the messages in hand are delivered again.
  void abandon();

  class Iterator {
   public:
    explicit Iterator(Subscription& subscription) : subscription_(&subscription) { ++*this; }
    Message& operator*() { return *current_; }
    Iterator& operator++() {
      current_ = subscription_->next();
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !current_; }

   private:
    Subscription* subscription_;
    std::optional<Message> current_;
  };
  Iterator begin() { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  std::shared_ptr<client::Feed> feed_;
  int exceptions_at_start_;
};

}  // namespace sealbus
