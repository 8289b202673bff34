// The workloads that time one message at a time.
#include <semaphore.h>

#include <atomic>

#include "systems/sealbus.hpp"
#include "workloads/payloads.hpp"
#include "workloads/timing.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

constexpr Seconds usual_duration = 1s;

void record(Results& results, const std::string& workload, const std::string& system, const Traffic& traffic,
            const Percentiles& times) {
  const auto note = fmt::format("{} B", traffic.size);
  results.add({workload, system, "p50", "us", note}, times.p50, fmt::format("{} samples", times.samples));
  results.add({workload, system, "p99", "us", note}, times.p99);
}

/// How a subscriber tells the publisher when it had a message.
struct Handshake {
  // The standard semaphores do not reach across processes.
  Handshake() { ::sem_init(&arrived, 1, 0); }

  std::atomic<bool> is_listening = false;
  sem_t arrived{};
  Instant arrival;
};

/// From the call that publishes until another process holds the verified message.
Percentiles delivery_times(const System& system, const Traffic& traffic, Seconds duration) {
  const Shared<Handshake> handshake;
  Process reader("subscriber", [&] {
    const auto subscriber = system.subscriber(0);
    Tally tally(traffic);
    handshake->is_listening = true;
    while (!tally.is_complete()) {
      const auto before = tally.messages();
      subscriber->receive([&](std::string_view payload) {
        handshake->arrival = Clock::now();
        tally.count(payload);
      });
      if (tally.messages() > before) ::sem_post(&handshake->arrived);
    }
    subscriber->settle();
    if (subscriber->has_leftovers()) fail("An acknowledgement was lost.");
  });
  await("the subscriber to connect", [&] { return handshake->is_listening.load(); });

  const auto times = in_process("publisher", [&] {
    const auto publisher = system.publisher(0);
    Payloads payloads(traffic, 0);
    const auto deliver = [&](std::string_view payload) {
      const auto start = Clock::now();
      publisher->send(payload);
      publisher->flush();
      ::sem_wait(&handshake->arrived);
      return handshake->arrival - start;
    };
    const auto percentiles = sample(duration, [&] { return deliver(payloads.next()); });
    deliver(payloads.next(true));
    return percentiles;
  });
  reader.wait();
  return times;
}

/// From the call until the caller holds the verified result. Each command descends from the last result.
Percentiles call_times(const Sealbus& sealbus, const Traffic& traffic, Seconds duration) {
  sealbus.enrol("caller", 1);
  sealbus.enrol("executor", 1);
  const Process executor("executor", [&] {
    Payloads payloads(traffic, 0);
    sealbus.connect("executor").serve("download", [&](const Command&) {
      return std::string(payloads.next());
    });
  });
  return in_process("caller", [&] {
    auto caller = sealbus.connect("caller");
    SendOptions options{.tags = {bench_tag}};
    Tally tally(traffic);
    const auto call = [&] {
      const auto start = Clock::now();
      const auto result = caller.call("download", download_arguments, options);
      const auto taken = since(start);
      tally.count(result.payload);
      options.parents = {result};
      return taken;
    };
    // The first one waits for the executor to connect.
    call();
    return sample(duration, call);
  });
}

}  // namespace

void latency(const Settings& settings, Results& results) {
  const auto traffic = Traffic{.pipelined = false}.adjusted(settings);
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    for (const auto& system : settings.systems) {
      record(results, "latency", system, traffic,
             delivery_times(*start_system(system, settings, traffic), traffic,
                            settings.duration(usual_duration)));
    }
  }
}

void tool_call(const Settings& settings, Results& results) {
  if (!settings.measures("sealbus")) return;
  const auto traffic = Traffic().adjusted(settings);
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    record(results, "tool-call", "sealbus", traffic,
           call_times(Sealbus(settings, traffic), traffic, settings.duration(usual_duration)));
  }
}

}  // namespace sealbus::bench
