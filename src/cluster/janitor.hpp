#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "cluster/rewriter.hpp"
#include "store/database.hpp"

namespace sealbus::cluster {

struct Follower {
  std::string name;
  /// In rows.
  std::int64_t lag = 0;
};

/// The leader's second thread and connection. It carries retention and erasure into the shared log, and keeps
/// that to the size of what the bus still has.
class Janitor {
 public:
  Janitor(const Seat& seat, const Term& term, store::Database& database);

  /// Whether an erasure, up to the one in `row`, is still in the shared log or on a running follower's disk.
  [[nodiscard]] bool is_erasing(std::int64_t row) const;
  [[nodiscard]] std::vector<Follower> followers() const;
  /// Throws what it has found that must end the leadership.
  void check() const;

 private:
  struct Survey {
    std::int64_t base = 0;
    std::int64_t erasure = 0;
    std::int64_t change_bytes = 0;
    std::int64_t image_bytes = 0;
    /// The least that any running follower has applied, and any that was running a few minutes ago.
    std::int64_t slowest = 0;
    std::int64_t slowest_lately = 0;
  };
  /// Written, and waiting for the followers to get past it.
  struct Image {
    std::int64_t row = 0;
    std::int64_t bytes = 0;
    std::int64_t covered = 0;
  };

  void work(const std::stop_token& stop);
  void pass();
  void look_around();
  [[nodiscard]] bool wants_image(std::int64_t row) const;

  SharedLog log_;
  store::Database& database_;
  Rewriter rewriter_;
  Survey survey_;
  std::chrono::steady_clock::time_point surveyed_;
  std::optional<Image> image_;
  /// When retention first took something that the last image or later changes may still tell of.
  std::optional<std::chrono::steady_clock::time_point> stale_since_;
  std::stop_token stop_;

  /// Every erasure up to this row is complete, and none is known after it. Negative otherwise.
  std::atomic<std::int64_t> erased_ = -1;
  mutable std::mutex mutex_;
  std::vector<Follower> followers_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace sealbus::cluster
