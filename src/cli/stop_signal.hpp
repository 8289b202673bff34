#pragma once

#include <stop_token>
#include <thread>

#include "sealbus/command.hpp"
#include "sealbus/subscription.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::cli {

/// Turns SIGINT and SIGTERM into a request to stop. A later signal ends the process at once.
/// Make it before any other thread, and so before any client or broker: they inherit its signal mask.
class StopSignal {
 public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  ~StopSignal() { leaving_.ring(); }

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  [[nodiscard]] bool requested() const { return source_.stop_requested(); }
  void request() { source_.request_stop(); }

  /// Waits for a message. A stop closes the subscription, so acknowledge what is in hand first.
  std::optional<Message> next(Subscription& subscription, std::optional<Duration> timeout = {}) const;

 private:
  void watch();

  std::stop_source source_;
  File signals_;
  transport::Doorbell leaving_;
  std::jthread watcher_;
};

}  // namespace sealbus::cli
