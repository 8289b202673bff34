// Backlog, trace, audit and footprint, which share one store of stream-256's messages.
#include <unistd.h>

#include <atomic>
#include <list>
#include <span>
#include <utility>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "workloads/audit_window.hpp"
#include "workloads/lineage.hpp"
#include "workloads/payloads.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

/// As long as the SDK's interval between pings, so that each agent's is counted once.
constexpr Seconds idle_period = limits::ping_interval;

/// Each repeat traces a lineage of its own, so none is answered from what the last one cached.
using TraceTimes = std::array<Lineage::Times, most_repeats>;

class BigStore {
 public:
  BigStore(const Settings& settings, Results& results)
      : settings_(settings),
        results_(results),
        traffic_(Traffic{.subscribers = settings.repeats}.adjusted(settings)),
        lineages_(settings.wants("trace") ? settings.repeats : 0),
        sealbus_(settings, traffic_) {}

  void fill_and_trace() {
    sealbus_.enrol("author", 2 * lineages_ * Lineage::authors);
    const std::size_t tenth = settings_.stored / 10;
    fmt::print(stderr, "Storing {} messages.\n", settings_.stored);
    const Shared<Time> window_begins;
    const auto [early, late] = in_process("publisher", [&] {
      const auto publisher = sealbus_.publisher(0);
      Payloads payloads(traffic_, 0);
      const auto first = extend(*publisher, payloads, tenth, 0);
      *window_begins = wall_clock();
      return std::array{first, extend(*publisher, payloads, settings_.stored - tenth, lineages_)};
    });
    window_begins_ = *window_begins;
    record_traces(late, "", settings_.stored);
    record_traces(early, "-tenth", tenth);
  }

  /// The window begins a tenth of the way in, and its only command comes after all the rest.
  void audit() {
    Process("denied agent", [&] { plant_denial(sealbus_); }).wait();
    await_quiet_disk();
    for (std::size_t repeat = 0; repeat < settings_.repeats; ++repeat)
      time_audit_window(sealbus_, window_begins_, settings_.stored, results_);
  }

  /// Half of the store, oldest first, from subscribing to the last acknowledgement.
  void catch_up(std::size_t repeat) {
    const std::size_t messages = settings_.stored / 2;
    const auto taken = in_process("subscriber", [&] {
      Tally tally(traffic_);
      const Subscriber::Reader read = [&](std::string_view payload) { tally.count(payload); };
      const auto start = Clock::now();
      const auto subscriber = sealbus_.late_subscriber(repeat, messages);
      while (tally.messages() < messages) subscriber->receive(read);
      subscriber->settle();
      return since(start);
    });
    if (!settings_.wants("backlog")) return;
    results_.add(
        {"backlog", "sealbus", "", "msg/s", fmt::format("{} messages of {} B", messages, traffic_.size)},
        static_cast<double>(messages) / taken.count());
  }

  void measure_with_agents() {
    sealbus_.enrol("bystander", fleet_size);
    const Shared<std::atomic<bool>> are_connected;
    const Process agents("agents", [&] {
      std::list<Client> clients;
      std::list<Subscription> subscriptions;
      for (std::size_t number = 0; number < fleet_size; ++number) {
        auto& client = clients.emplace_back(sealbus_.connect("bystander", number));
        subscriptions.push_back(client.subscribe(fmt::format("quiet.{}", number)));
        client.publish("aside.hello", "hello");
      }
      *are_connected = true;
      ::pause();
    });
    await("the agents to connect", [&] { return are_connected->load(); });
    await_quiet_disk();

    const auto& server = sealbus_.server();
    const auto note = fmt::format("{} messages, {} agents", settings_.stored, fleet_size);
    const auto cpu = server.cpu_time();
    const auto start = Clock::now();
    rest(idle_period);
    const double busy = (server.cpu_time() - cpu) / since(start);
    record("resident", server.mebibytes("VmRSS"), "MiB", note);
    record("resident-peak", server.mebibytes("VmHWM"), "MiB", note);
    record("idle-cpu", 100 * busy, "%", note);
  }

  void measure_restart() {
    sealbus_.kill();
    const auto start = Clock::now();
    sealbus_.serve();
    const auto ready = in_process("agent", [&] {
      sealbus_.connect("bystander").publish("aside.hello", "again");
      return since(start);
    });
    record("ready", ready.count(), "s", "after kill -9, until a message is acknowledged");
  }

  void measure_disk() {
    const auto traced = 2 * lineages_ * (Lineage::steps + Lineage::descendants);
    const auto payloads = static_cast<double>(settings_.stored * traffic_.size + traced * Traffic().size);
    record(
        "disk",
        (static_cast<double>(await_quiet_disk()) - payloads) / static_cast<double>(settings_.stored + traced),
        "B", fmt::format("a message, beyond its {} B", traffic_.size));
  }

 private:
  /// Publishes so many more messages with new lineages spread among them, then traces those.
  TraceTimes extend(Publisher& publisher, Payloads& payloads, std::size_t messages,
                    std::size_t first_lineage) const {
    std::list<Lineage> lineages;
    while (lineages.size() < lineages_) lineages.emplace_back(sealbus_, first_lineage + lineages.size());
    for (std::size_t step = 1, sent = 0; step <= Lineage::steps; ++step) {
      for (; sent < messages * step / Lineage::steps; ++sent) publisher.send(payloads.next());
      for (auto& lineage : lineages) lineage.grow();
    }
    publisher.flush();
    TraceTimes times{};
    if (!lineages.empty()) await_quiet_disk();
    std::ranges::transform(lineages, times.begin(), &Lineage::trace);
    return times;
  }

  /// Waits until the broker has finished flushing and compacting. Returns the bytes that it then keeps.
  std::uint64_t await_quiet_disk() const {
    std::uint64_t bytes = 0;
    const auto is_steady = [&] {
      const auto before = std::exchange(bytes, disk_usage(sealbus_.bus().data()));
      return bytes == before;
    };
    await("the store to settle", is_steady, 10 * patience, 250ms);
    return bytes;
  }

  void record_traces(const TraceTimes& times, const std::string& suffix, std::size_t stored) {
    for (const auto& [up, down] : std::span(times).first(lineages_)) {
      results_.add({"trace", "sealbus", "up" + suffix, "ms",
                    fmt::format("{} hops among {} messages", Lineage::steps, stored)},
                   up / 1ms);
      results_.add({"trace", "sealbus", "down" + suffix, "ms",
                    fmt::format("{} descendants among {} messages", Lineage::descendants, stored)},
                   down / 1ms);
    }
  }

  void record(const std::string& metric, double value, const std::string& unit, const std::string& note) {
    results_.add({"footprint", "sealbus", metric, unit, note}, value);
  }

  const Settings& settings_;
  Results& results_;
  Traffic traffic_;
  std::size_t lineages_;
  Sealbus sealbus_;
  Time window_begins_;
};

}  // namespace

void big_store(const Settings& settings, Results& results) {
  if (!settings.measures("sealbus")) return;
  BigStore store(settings, results);
  store.fill_and_trace();
  if (settings.wants("audit")) store.audit();
  // A footprint is that of a broker which has delivered too, and so has filled its caches.
  const std::size_t readers = settings.wants("backlog")     ? settings.repeats
                              : settings.wants("footprint") ? 1
                                                            : 0;
  for (std::size_t repeat = 0; repeat < readers; ++repeat) store.catch_up(repeat);
  if (!settings.wants("footprint")) return;
  store.measure_with_agents();
  store.measure_restart();
  store.measure_disk();
}

}  // namespace sealbus::bench
