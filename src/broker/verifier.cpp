#include "broker/verifier.hpp"

#include <algorithm>
#include <utility>

#include "wire/batch.hpp"

namespace sealbus::broker {

Verifier::Verifier(const identity::BusId& bus) : bus_(bus) {
  // The thread that calls `finish` is one more.
  for (auto count = std::max(2U, std::thread::hardware_concurrency()); count > 1; --count) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (has_work_.wait(lock, stop, [this] { return taken_ < batches_.size(); })) work(lock);
    });
  }
}

void Verifier::start(std::vector<Arrival> round, bool in_background) {
  round_ = std::move(round);
  std::unique_lock lock(mutex_);
  for (auto& arrival : round_) {
    if (arrival.denial) continue;
    if (arrival.request == nullptr) {
      arrival.denial = code::malformed("The frame is not a well-formed Request.",
                                       "Send one Request table in one frame; see docs/protocol.md.");
    } else if (arrival.request->body_type() == fb::RequestBody::Batch) {
      batches_.push_back(&arrival);
    }
  }
  // Waking a thread for a lone message would only add to its latency.
  const bool needs_help = batches_.size() > (in_background ? 0 : 1);
  lock.unlock();
  if (needs_help) has_work_.notify_all();
}

std::vector<Arrival> Verifier::finish() {
  std::unique_lock lock(mutex_);
  work(lock);
  all_done_.wait(lock, [this] { return done_ == batches_.size(); });
  batches_.clear();
  taken_ = done_ = 0;
  return std::exchange(round_, {});
}

void Verifier::work(std::unique_lock<std::mutex>& lock) {
  while (taken_ < batches_.size()) {
    Arrival& arrival = *batches_[taken_++];
    lock.unlock();
    if (auto digests =
            wire::verify_batch(*arrival.request->body_as_Batch(), bus_, arrival.inbound.caller.key)) {
      arrival.digests = std::move(*digests);
    } else {
      arrival.denial = digests.denial();
    }
    lock.lock();
    if (++done_ == batches_.size()) all_done_.notify_one();
  }
}

}  // namespace sealbus::broker
