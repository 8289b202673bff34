#include <malloc.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "admin/operator.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/stop_signal.hpp"
#include "monitor/event_log.hpp"
#include "monitor/pulse.hpp"
#include "policy/load.hpp"

namespace sealbus::cli {
namespace {

void run_broker(const Invocation& given) {
  // Frames come and go by the megabyte. Memory given back to the system would only be faulted in again.
  ::mallopt(M_MMAP_THRESHOLD, 4 * limits::mib);
  ::mallopt(M_TRIM_THRESHOLD, 32 * limits::mib);

  const StopSignal stop;
  const auto bus = given.bus();
  broker::Broker broker(bus, given.has("--any-port") ? broker::Mode::any_port : broker::Mode::serving);
  broker.monitor(given.has("--metrics-file") ? std::filesystem::path(given.text("--metrics-file"))
                                             : monitor::pulse_file_in(bus.data()));
  const auto checked = policy::check_policy(bus.read_policy());
  if (checked.policy) admin::record_listen(bus, checked.policy->listen);
  // Among these is each role that only observes.
  for (const auto& warning : checked.findings) {
    spdlog::warn("sealbus.toml:{}: {}", warning.line, printable(warning.message + ' ' + warning.suggestion));
  }
  monitor::log_event(
      spdlog::level::info, "started",
      (broker.is_in_cluster() ? "Joining the cluster, to lead on " : "Listening on ") + broker.endpoint(),
      {{"listen", broker.endpoint()}});
  if (wants_json()) print_json({{"listen", broker.endpoint()}});
  flush();
  broker.run(stop.token());
}

Exit serve(const Invocation& given) {
  const auto format = given.text("--log-format");
  if (format != "text" && format != "json") given.expected("--log-format", "text or json");
  if (format == "json") monitor::log_as_json();
  try {
    run_broker(given);
  } catch (const Error& error) {
    if (format == "text") throw;
    monitor::log_event(spdlog::level::err, "failed", error.denial().reason,
                       {{"code", error.code()}, {"remedy", error.denial().remedy}});
    if (wants_json()) throw;
    return static_cast<Exit>(error.kind());
  }
  monitor::log_event(spdlog::level::info, "stopped", "Stopped", nlohmann::json::object());
  return Exit::done;
}

void print_screens(const nlohmann::json& screens) {
  if (screens.empty()) return;
  std::vector<Row> rows{{"SCREEN", "ROLE", "SCREENERS", "WAITING"}};
  for (const auto& screen : screens) {
    rows.push_back({screen.at("pattern"), screen.at("role"),
                    screen.at("screeners") == 0 ? "NONE RUNNING" : screen.at("screeners").dump(),
                    screen.at("waiting").dump() + (screen.at("more") ? " or more" : "")});
  }
  print({});
  print_table(rows);
}

void print_nodes(const nlohmann::json& cluster) {
  std::vector<Row> rows{{"NODE", "ROLE", "ROWS BEHIND"},
                        {cluster.at("leader"), "leader, in epoch " + cluster.at("epoch").dump(), "0"}};
  for (const auto& follower : cluster.at("followers"))
    rows.push_back({follower.at("name"), "follower", follower.at("lag_rows").dump()});
  print({});
  print_table(rows);
}

Exit status(const Invocation& given) {
  auto admin = given.live_admin();
  auto answer = admin.ask("status");
  answer["address"] = admin.address();
  if (wants_json()) {
    print_json(answer);
    return Exit::done;
  }
  std::vector<std::string> executors;
  for (const auto& [tool, count] : answer.at("executors").items())
    executors.push_back(fmt::format("{} ({})", tool, count.dump()));
  print_table({{"bus", answer.at("bus")},
               {"address", admin.address()},
               {"last id", answer.at("last_id")},
               {"epoch", answer.at("epoch").dump()},
               {"agents", answer.at("agents").dump()},
               {"connections", answer.at("connections").dump()},
               {"subscriptions", answer.at("subscriptions").dump()},
               {"executors", listed(executors)},
               {"commands queued", answer.at("queued").dump()},
               {"commands held", answer.at("held").dump()},
               {"quarantined", listed(answer.at("quarantined"))}});
  if (answer.contains("cluster")) print_nodes(answer.at("cluster"));
  print_screens(answer.at("screens"));
  if (const std::string paused = answer.at("paused"); !paused.empty()) print("\nWARNING: " + paused);
  if (const std::vector<std::string> roles = answer.at("observing"); !roles.empty()) {
    print(
        fmt::format("\nWARNING: argument and taint rules are NOT ENFORCED for roles set to observe: {}.\n"
                    "Their denials are recorded and let through. Remove `observe` to enforce them.",
                    listed(roles)));
  }
  return Exit::done;
}

}  // namespace

void declare_serve(Menu menu) {
  menu.command("serve", "Run the broker until SIGINT or SIGTERM", serve)
      .flag("--any-port", "Listen on a free loopback port instead of the policy's `listen`, as tests do")
      .option("--log-format", "FORMAT", "text or json, on standard error", "text")
      .option("--metrics-file", "FILE", "Where to keep metrics and the heartbeat; else data/metrics.prom");
  menu.command("status", "Show what the running broker is doing", status);
}

}  // namespace sealbus::cli
