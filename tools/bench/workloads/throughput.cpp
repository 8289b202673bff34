// The workloads that count messages a second.
#include <sched.h>

#include <atomic>
#include <list>

#include "base/limits.hpp"
#include "identity/keys.hpp"
#include "workloads/flow.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

Figure rate_of(Figure figure, std::string_view system, const Traffic& traffic) {
  figure.system = system;
  figure.unit = "msg/s";
  figure.note = fmt::format("{} B{}", traffic.size, figure.note);
  if (traffic.topics > 1) figure.note += fmt::format(", {} topics", traffic.topics);
  return figure;
}

/// Systems take turns within each repeat, so that a slow minute of the machine falls on all of them.
void compare(const Settings& settings, Results& results, const Figure& figure, const Traffic& usual,
             Seconds duration) {
  const auto traffic = usual.adjusted(settings);
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    for (const auto& system : settings.systems) {
      const auto flow =
          measure_flow(*start_system(system, settings, traffic), traffic, settings.duration(duration));
      results.add(rate_of(figure, system, traffic), flow.rate, flow.costs);
    }
  }
}

/// Messages a second if every core did nothing but libsodium's one signing and two verifications for each.
double signature_limit(Seconds duration) {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) fail("Cannot count the cores.");
  const auto key = identity::SecretKey::generate();
  const std::string message(Traffic().size, 'm');
  const Shared<std::atomic<double>> rate;
  const auto work = [&] {
    const auto start = Clock::now();
    double messages = 0;
    for (; since(start) < duration; ++messages) {
      const auto signature = key.sign(message);
      for (const auto* verifier : {"broker", "subscriber"}) {
        if (!key.public_key().verifies(message, signature)) fail("The {}'s check failed.", verifier);
      }
    }
    *rate += messages / since(start).count();
  };
  std::list<Process> workers;
  for (int core = 0; core < CPU_COUNT(&cores); ++core) workers.emplace_back("signatures", work);
  for (auto& worker : workers) worker.wait();
  return *rate;
}

}  // namespace

void stream_256(const Settings& settings, Results& results) {
  compare(settings, results, {"stream-256"}, {}, 3s);
}

void stream_4k(const Settings& settings, Results& results) {
  compare(settings, results, {"stream-4k"}, {.size = 4 * limits::kib}, 2s);
}

void fanout_16(const Settings& settings, Results& results) {
  compare(settings, results, {.workload = "fanout-16", .note = ", published messages: each is 16 deliveries"},
          {.subscribers = 16}, 2s);
}

void large(const Settings& settings, Results& results) {
  compare(settings, results, {"large"}, {.size = limits::mib}, 1.5s);
}

void agents_700(const Settings& settings, Results& results) {
  compare(settings, results, {.workload = "agents-700", .metric = "rate"},
          {.publishers = fleet_size, .pipelined = false}, 1.5s);
  if (!settings.measures("sealbus")) return;
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    results.add(
        {"agents-700", "sealbus", "limit", "msg/s", "one signing and two verifications, on all cores"},
        signature_limit(std::min<Seconds>(settings.duration(0.5s), 0.5s)));
  }
}

void cli_pipe(const Settings& settings, Results& results) {
  if (!settings.measures("sealbus")) return;
  std::vector<std::pair<std::string, std::size_t>> lines = {{"small", 256}, {"large", 64 * limits::kib}};
  if (settings.size) lines = {{"", *settings.size}};
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    for (const auto& [metric, size] : lines) {
      const Traffic traffic{.size = size, .text = true};
      const auto flow =
          measure_flow(*start_sealbus_pipes(settings, traffic), traffic, settings.duration(1.5s));
      results.add(rate_of({.workload = "cli-pipe", .metric = metric, .note = " a line"}, "sealbus", traffic),
                  flow.rate, flow.costs);
    }
  }
}

}  // namespace sealbus::bench
