#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "transport/listener.hpp"
#include "wire/frame.hpp"

namespace sealbus::broker {

/// A received frame, and what its verification found.
struct Arrival {
  transport::Inbound inbound;
  /// Null if the frame is not one.
  const fb::Request* request = nullptr;
  /// A Batch's.
  std::vector<Digest> digests;
  std::optional<Denial> denial;
};

/// Checks frames' form and signatures on all cores, and keeps them in order.
class Verifier {
 public:
  explicit Verifier(const identity::BusId& bus);

  /// Takes a round of frames. With `in_background` the caller has something else to do meanwhile.
  void start(std::vector<Arrival> round, bool in_background);
  /// Helps with what is left of the round, and returns it.
  std::vector<Arrival> finish();
  [[nodiscard]] bool is_idle() const { return round_.empty(); }

 private:
  void work(std::unique_lock<std::mutex>& lock);

  identity::BusId bus_;
  std::vector<Arrival> round_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable all_done_;
  std::vector<Arrival*> batches_;
  std::size_t taken_ = 0;
  std::size_t done_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace sealbus::broker
