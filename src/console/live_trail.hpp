#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "admin/operator.hpp"

namespace sealbus::console {

/// The newest rows of the audit trail. All tabs share one follower, which rests while none of them looks.
class LiveTrail {
 public:
  /// `filters` are those of `audit.list`.
  LiveTrail(admin::Operator& admin, nlohmann::json filters);

  /// The `rows` after the first `seen`, the number to pass `next`, the time up to which rows were last
  /// `skipped`, and the `error` that has stopped the follower.
  nlohmann::json read(std::uint64_t seen);
  /// Asks again after a denial.
  void retry();

 private:
  void run(const std::stop_token& stop);
  /// Returns the time from which to go on, when the bus is faster than anyone could read.
  Time follow(Time since, const std::stop_token& stop);
  bool await_reader(const std::stop_token& stop);
  void keep(nlohmann::json rows);

  admin::Operator& admin_;
  const nlohmann::json filters_;
  std::mutex mutex_;
  std::condition_variable_any is_wanted_;
  std::chrono::steady_clock::time_point wanted_until_;
  std::deque<nlohmann::json> rows_;
  std::uint64_t count_ = 0;
  /// Where to start again after an error.
  Time newest_;
  nlohmann::json skipped_;
  nlohmann::json error_;
  bool is_denied_ = false;
  std::jthread thread_;
};

}  // namespace sealbus::console
