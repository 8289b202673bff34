#include "sealbus/subscription.hpp"

#include <exception>

#include "client/feed.hpp"

namespace sealbus {

Subscription::Subscription(std::shared_ptr<client::Feed> feed)
    : feed_(std::move(feed)), exceptions_at_start_(std::uncaught_exceptions()) {}

Subscription::~Subscription() {
  if (feed_) feed_->close(std::uncaught_exceptions() <= exceptions_at_start_);
}

std::optional<Message> Subscription::next(std::optional<Duration> timeout) { return feed_->next(timeout); }
void Subscription::ack(const Ref& message) { feed_->settle(message.id, true); }
void Subscription::retry(const Ref& message) { feed_->settle(message.id, false); }
void Subscription::close() { feed_->close(true); }
void Subscription::abandon() { feed_->close(false); }

}  // namespace sealbus
