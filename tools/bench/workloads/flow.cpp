#include "workloads/flow.hpp"

#include <array>
#include <atomic>
#include <future>
#include <list>
#include <span>
#include <thread>

#include "base/limits.hpp"
#include "harness/results.hpp"
#include "workloads/payloads.hpp"

namespace sealbus::bench {
namespace {

constexpr std::size_t most_subscribers = 16;
/// Publishers stay this far ahead of the slowest subscriber: it always has work, and the run ends on time.
constexpr Seconds lead = 250ms;
constexpr Seconds lead_pause = 5ms;

/// On a cache line of its own, since it is written for every message.
struct alignas(64) Progress {
  std::atomic<bool> is_ready;
  std::atomic<std::size_t> messages;
  Instant finished;
  Seconds cpu;
};

/// What the processes of one run tell each other.
struct Board {
  Instant started;
  std::atomic<bool> may_start;
  Progress published;
  std::array<Progress, most_subscribers> read;
};

class Run {
 public:
  Run(const System& system, const Traffic& traffic, Seconds duration)
      : system_(system),
        traffic_(traffic),
        duration_(duration),
        readers_(board_->read.data(), traffic.subscribers) {
    if (traffic.subscribers > most_subscribers) fail("At most {} subscribers.", most_subscribers);
  }

  Flow measure() {
    std::list<Process> processes;
    for (std::size_t number = 0; number < readers_.size(); ++number) {
      processes.emplace_back("subscriber", [&] { subscribe(number); });
      await("a subscriber to connect", [&] { return readers_[number].is_ready.load(); });
    }
    processes.emplace_back("publisher", [&] { publish(); });
    await("the publishers to connect", [&] { return board_->published.is_ready.load(); });
    const auto server_cpu = system_.server().cpu_time();
    board_->may_start = true;
    for (auto& process : processes) process.wait();
    return summary(system_.server().cpu_time() - server_cpu);
  }

 private:
  void subscribe(std::size_t number) {
    auto& progress = readers_[number];
    const auto subscriber = system_.subscriber(number);
    Tally tally(traffic_);
    const Subscriber::Reader read = [&](std::string_view payload) {
      tally.count(payload);
      progress.messages.store(tally.messages(), std::memory_order_relaxed);
    };
    const auto cpu = own_cpu_time();
    progress.is_ready = true;
    while (!tally.is_complete()) subscriber->receive(read);
    subscriber->settle();
    progress.finished = Clock::now();
    progress.cpu = own_cpu_time() - cpu;
    if (subscriber->has_leftovers()) fail("The server still has messages that were read and acknowledged.");
  }

  /// One process, with a connection and a thread for each publisher.
  void publish() {
    std::vector<std::unique_ptr<Publisher>> publishers;
    std::vector<std::future<void>> threads;
    // Last, so that a failure to connect lets the waiting threads go.
    std::promise<void> start;
    const auto started = start.get_future().share();
    for (std::size_t number = 0; number < traffic_.publishers; ++number) {
      auto* publisher = publishers.emplace_back(system_.publisher(number)).get();
      threads.push_back(std::async(
          std::launch::async, [this, publisher, started, payloads = Payloads(traffic_, number)]() mutable {
            started.get();
            send_for_duration(*publisher, payloads);
          }));
    }
    board_->published.is_ready = true;
    while (!board_->may_start) std::this_thread::sleep_for(1ms);
    const auto cpu = own_cpu_time();
    board_->started = Clock::now();
    start.set_value();
    for (auto& thread : threads) thread.get();
    board_->published.finished = Clock::now();
    board_->published.cpu = own_cpu_time() - cpu;
    // Hanging up would take the cores from subscribers that are still being timed.
    while (slowest_reader() < board_->published.messages) std::this_thread::sleep_for(10 * lead_pause);
  }

  void send_for_duration(Publisher& publisher, Payloads& payloads) {
    const std::size_t burst = traffic_.pipelined ? traffic_.fitting(64 * limits::kib, 64) : 1;
    for (Seconds elapsed{}; elapsed < duration_; elapsed = since(board_->started)) {
      if (is_far_ahead(elapsed)) {
        publisher.flush();
        // Hundreds of threads that all looked again so soon would take the cores from the subscriber.
        std::this_thread::sleep_for(lead_pause * (1 + traffic_.publishers / 32));
        continue;
      }
      board_->published.messages += burst;
      for (std::size_t sent = 0; sent < burst; ++sent) publisher.send(payloads.next());
      if (!traffic_.pipelined) publisher.flush();
    }
    ++board_->published.messages;
    publisher.send(payloads.next(true));
    publisher.finish();
  }

  [[nodiscard]] std::size_t slowest_reader() const {
    std::size_t slowest = SIZE_MAX;
    for (const auto& reader : readers_) slowest = std::min(slowest, reader.messages.load());
    return slowest;
  }

  [[nodiscard]] bool is_far_ahead(Seconds elapsed) const {
    const auto read = static_cast<double>(slowest_reader());
    const auto head_start = traffic_.publishers + traffic_.fitting(16 * limits::mib, 8192) / readers_.size();
    return static_cast<double>(board_->published.messages) >
           read * (1 + lead / (elapsed + 1ms)) + static_cast<double>(head_start);
  }

  [[nodiscard]] Flow summary(Seconds server_cpu) const {
    const std::size_t published = board_->published.messages;
    auto finished = board_->published.finished;
    Seconds readers_cpu{};
    for (const auto& reader : readers_) {
      if (reader.messages != published)
        fail("Of {} messages, {} arrived.", published, reader.messages.load());
      finished = std::max(finished, reader.finished);
      readers_cpu += reader.cpu;
    }
    const Seconds elapsed = finished - board_->started;
    const auto each = [&](Seconds cpu) { return rounded(cpu / 1us / static_cast<double>(published)); };
    return {static_cast<double>(published) / elapsed.count(),
            fmt::format("CPU us/msg: publisher {}, server {}, subscribers {}; {:.2f} cores busy",
                        each(board_->published.cpu), each(server_cpu), each(readers_cpu),
                        (board_->published.cpu + server_cpu + readers_cpu) / elapsed)};
  }

  const System& system_;
  Traffic traffic_;
  Seconds duration_;
  Shared<Board> board_;
  std::span<Progress> readers_;
};

}  // namespace

Flow measure_flow(const System& system, const Traffic& traffic, Seconds duration) {
  return Run(system, traffic, duration).measure();
}

}  // namespace sealbus::bench
