// Two brokers on a PostgreSQL with a synchronous standby, all on this machine.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>

#include "postgres/postgres.hpp"
#include "systems/sealbus.hpp"
#include "workloads/flow.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

namespace fs = std::filesystem;

/// Started by root, PostgreSQL runs as nobody, who may be unable to reach --data.
fs::path place_for_database(const fs::path& data) {
  for (auto folder = fs::canonical(data); ::geteuid() == 0 && folder.has_relative_path();
       folder = folder.parent_path()) {
    if ((fs::status(folder).permissions() & fs::perms::others_exec) == fs::perms::none) return "/var/tmp";
  }
  return data;
}

class Cluster {
 public:
  Cluster(const Settings& settings, const Traffic& traffic)
      : follower_site_(settings.data),
        database_(place_for_database(settings.data),
                  {Site(settings.data).port(), Site(settings.data).port()}),
        leader_(settings, traffic, [this](const std::string& listen) {
          return shared_ = fmt::format("advertise = ['{}', '{}']\n[cluster]\ndatabase = \"{}\"\n", listen,
                                       follower_site_.endpoint(), database_.database());
        }) {
    const broker::BusDirectory bus{follower_site_.folder()};
    fs::copy(leader_.bus().keys(), bus.keys());
    std::ofstream(bus.policy_file()) << fmt::format("[broker]\nlisten = '{}'\n{}", follower_site_.endpoint(),
                                                    shared_);
    follower_.emplace(Program{{settings.program, "serve", "--dir", bus.root}, bus.root / "serve.log"});
    await(
        "the follower to catch up",
        [&] { return database_.ask("SELECT count(*) FROM sealbus_members WHERE applied > 0") == "2"; },
        patience, 100ms);
  }

  [[nodiscard]] const Sealbus& leader() const { return leader_; }

 private:
  Site follower_site_;
  test::Postgres database_;
  std::string shared_;
  Sealbus leader_;
  std::optional<Process> follower_;
};

/// From the signal until a message that was sent after it has been stored and read.
Seconds time_to_fail_over(const Settings& settings, int signal) {
  const Traffic traffic{.pipelined = false};
  const Cluster cluster(settings, traffic);
  struct Progress {
    std::atomic<int> round_trips;
    std::atomic<bool> has_failed;
    std::atomic<Instant> is_back;
  };
  const Shared<Progress> progress;
  Process agents("agents", [&] {
    const auto subscriber = cluster.leader().subscriber(0);
    const auto publisher = cluster.leader().publisher(0);
    for (bool is_last = false; !is_last; ++progress->round_trips) {
      is_last = progress->has_failed;
      const auto sent = std::to_string(progress->round_trips);
      publisher->send(sent);
      for (bool is_read = false; !is_read;)
        subscriber->receive([&](std::string_view payload) { is_read = payload == sent; });
    }
    progress->is_back = Clock::now();
  });
  await("traffic to flow", [&] { return progress->round_trips > 100; });
  const auto failed = Clock::now();
  cluster.leader().server().signal(signal);
  // A signal takes a moment to land.
  rest(100ms);
  progress->has_failed = true;
  agents.wait();
  return progress->is_back.load() - failed;
}

}  // namespace

void cluster_256(const Settings& settings, Results& results) {
  const auto traffic = Traffic().adjusted(settings);
  for (std::size_t repeat = 0; repeat < settings.repeats && settings.measures("sealbus"); ++repeat) {
    const auto flow = measure_flow(Cluster(settings, traffic).leader(), traffic, settings.duration(3s));
    results.add({"cluster-256", "sealbus", "", "msg/s",
                 fmt::format("{} B, two brokers and PostgreSQL with a synchronous standby", traffic.size)},
                flow.rate, flow.costs);
  }
}

void failover(const Settings& settings, Results& results) {
  for (std::size_t repeat = 0; repeat < settings.repeats && settings.measures("sealbus"); ++repeat) {
    for (const auto& [metric, signal] : {std::pair("killed", SIGKILL), std::pair("paused", SIGSTOP)}) {
      results.add({"failover", "sealbus", metric, "s", "from the leader's failure until traffic is back"},
                  time_to_fail_over(settings, signal).count());
    }
  }
}

}  // namespace sealbus::bench
