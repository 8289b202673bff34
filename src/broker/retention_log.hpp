#pragma once

#include <spdlog/spdlog.h>

#include "state/horizon.hpp"

namespace sealbus::broker {

/// Warns, at most once a minute, of what retention has dropped or is kept from doing.
class RetentionLog {
 public:
  explicit RetentionLog(const state::Horizon& horizon) : horizon_(horizon), lapsed_(horizon.row().lapsed) {}

  void update(const std::string& waits_for, Time now) {
    const auto lapsed = horizon_.row().lapsed;
    if ((waits_for.empty() && lapsed == lapsed_) || std::chrono::abs(now - warned_) < std::chrono::minutes(1))
      return;
    warned_ = now;
    if (!waits_for.empty()) spdlog::warn("Retention waits for {}, so the log keeps growing.", waits_for);
    if (lapsed != lapsed_) {
      spdlog::warn("Queues have lost {} messages to retention or erasure before taking them.",
                   lapsed - lapsed_);
    }
    lapsed_ = lapsed;
  }

 private:
  const state::Horizon& horizon_;
  std::uint64_t lapsed_;
  Time warned_;
};

}  // namespace sealbus::broker
