#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/pause.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/stop_signal.hpp"
#include "http/server.hpp"
#include "monitor/pulse.hpp"

namespace sealbus::cli {
namespace {

struct Probe {
  std::filesystem::path file;
  Duration max_age;

  [[nodiscard]] monitor::Pulse read() const { return monitor::read_pulse(file, max_age); }
};

Probe probe_of(const Invocation& given) {
  const auto max_age = given.duration("--max-age");
  if (given.has("--metrics-file")) return {given.text("--metrics-file"), max_age};
  // Says that there is no bus, rather than that its broker is down.
  if (!std::filesystem::exists(given.bus().data())) static_cast<void>(given.bus().read_policy());
  return {monitor::pulse_file_in(given.bus().data()), max_age};
}

Exit health(const Invocation& given) {
  const auto pulse = probe_of(given).read();
  print_either({{"status", pulse.name()},
                {"live", pulse.is_live()},
                {"ready", pulse.is_ready()},
                {"reason", pulse.explanation()}},
               fmt::format("{}: {}", pulse.name(), pulse.explanation()));
  if (given.has("--leader")) return pulse.leads() ? Exit::done : Exit::failed;
  return (given.has("--live") ? pulse.is_live() : pulse.is_ready()) ? Exit::done : Exit::failed;
}

http::Response answer(const Probe& probe, const http::Request& request) {
  if (request.method != "GET")
    return {.status = 405, .body = "Use GET.\n", .headers = {{"Allow", "GET, HEAD"}}};
  if (request.path == "/metrics")
    return {200, probe.read().metrics, "text/plain; version=0.0.4; charset=utf-8"};
  if (request.path != "/healthz" && request.path != "/readyz" && request.path != "/leaderz")
    return {404, "There are /metrics, /healthz, /readyz and /leaderz.\n"};
  const auto pulse = probe.read();
  const bool is_well = request.path == "/healthz"  ? pulse.is_live()
                       : request.path == "/readyz" ? pulse.is_ready()
                                                   : pulse.leads();
  return {is_well ? 200U : 503U, fmt::format("{}\n", pulse.name())};
}

Exit metrics(const Invocation& given) {
  const auto probe = probe_of(given);
  // Also for a server, so that a file that it may not read is an error now.
  const auto pulse = probe.read();
  if (!given.has("--listen")) {
    output_buffer() += pulse.metrics;
    return pulse.is_live() ? Exit::done : Exit::failed;
  }
  const StopSignal stop;
  const http::Server server(given.text("--listen"),
                            [&](const http::Request& request) { return answer(probe, request); },
                            {.threads = 2});
  if (!server.is_loopback())
    note("Anyone who can reach this address can read the counts and the tools' names.");
  note(fmt::format("Listening on http://{}/metrics", server.address()));
  if (wants_json()) print_json({{"listen", server.address()}});
  flush();
  while (!stop.requested())
    pause_until(std::chrono::steady_clock::now() + std::chrono::hours(1), stop.token());
  return Exit::done;
}

Menu add_probe_options(Menu command) {
  return command.option("--metrics-file", "FILE", "The one that `serve` was given; else data/metrics.prom")
      .option("--max-age", "DURATION", "An older heartbeat means that the broker has stalled", "15s");
}

}  // namespace

void declare_monitoring(Menu menu) {
  add_probe_options(
      menu.command("health", "Exit 0 if the broker is serving and takes messages; needs no key", health))
      .flag("--live", "Exit 0 also when its disk is full, which a restart would not cure")
      .flag("--leader", "Exit 0 only if it leads its cluster, or has none");
  add_probe_options(menu.command("metrics", "Print Prometheus metrics, or serve them; needs no key", metrics))
      .option("--listen", "[ADDRESS:]PORT", "Serve /metrics, /healthz and /readyz, by default on loopback");
}

}  // namespace sealbus::cli
