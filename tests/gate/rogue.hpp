#pragma once

#include "client/exchange.hpp"
#include "client/feed.hpp"
#include "support.hpp"

namespace sealbus::test {

/// A modified client: it signs any header, and can take a command without ever answering.
class Rogue {
 public:
  Rogue(Bus& bus, const std::string& name, const std::string& role = {})
      : connection_(std::make_shared<client::Connection>(bus.add(name, role), ConnectOptions{})) {}
  ~Rogue() { stop(); }

  Receipt send(const wire::Draft& draft, std::string_view payload) {
    auto lock = connection_->lock();
    const auto ticket = connection_->submit(lock, draft, payload, false, patience);
    return client::redeem(*connection_, lock, ticket, client::after(patience));
  }

  Receipt send_result(const Ref& command, std::string_view tool, std::string_view payload) {
    return send({.type = Type::tool_result, .subject = tool, .parents = {&command, 1}, .is_reply = true},
                payload);
  }

  Message take_command(std::string_view tool) {
    feed_.emplace(connection_, client::Feed::Kind::commands, tool, SubscribeOptions{.manual_ack = true});
    return feed_->next(patience).value();
  }

  /// Says that it is gone, which spares a test the broker's grace period.
  void give_up() { feed_.reset(); }

  /// Ends for good. A broker that is down at the time hears nothing of it.
  void stop() {
    if (!std::exchange(stopped_, true)) connection_->shut_down(0s);
  }

 private:
  std::shared_ptr<client::Connection> connection_;
  std::optional<client::Feed> feed_;
  bool stopped_ = false;
};

}  // namespace sealbus::test
