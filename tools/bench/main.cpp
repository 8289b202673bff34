// Measures Sealbus beside NATS JetStream and Redis Streams, and judges it by its targets.
#include <fmt/format.h>
#include <sodium.h>

#include <CLI/CLI.hpp>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "harness/process.hpp"
#include "report.hpp"
#include "workloads/payloads.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

constexpr double quick_seconds = 0.3;
constexpr std::size_t quick_stored = 500'000;

/// Workloads that share their set-up run together.
struct Suite {
  std::vector<std::string> workloads;
  void (*run)(const Settings&, Results&);
};

const std::vector<Suite> suites = {
    {{"stream-256"}, stream_256},
    {{"stream-4k"}, stream_4k},
    {{"fanout-16"}, fanout_16},
    {{"large"}, large},
    {{"agents-700"}, agents_700},
    {{"latency"}, latency},
    {{"tool-call"}, tool_call},
    {{"mcp-call"}, mcp_call},
    {{"cluster-256"}, cluster_256},
    {{"failover"}, failover},
    {{"cli-pipe"}, cli_pipe},
    {{"python-256"}, python_256},
    {{"python-call"}, python_call},
    {{"decision-10", "decision-1000"}, decisions},
    {{"backlog", "trace", "audit", "footprint"}, big_store},
};

void declare_options(CLI::App& app, Settings& settings) {
  for (const auto& suite : suites) {
    settings.workloads.insert(settings.workloads.end(), suite.workloads.begin(), suite.workloads.end());
  }
  settings.systems = {"sealbus", "jetstream", "jetstream-signed", "redis", "redis-signed"};
  settings.data = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  settings.program = settings.data / "sealbus";

  app.add_flag("--quick")->description("One short repeat and a small store: under a minute");
  app.add_option("--only", settings.workloads, "Run this workload; may be repeated")
      ->check(CLI::IsMember(settings.workloads));
  app.add_option("--system", settings.systems, "Measure this system; may be repeated")
      ->check(CLI::IsMember(settings.systems));
  app.add_option("--repeats", settings.repeats, "Runs behind each median (3)")
      ->check(CLI::Range(std::size_t{1}, most_repeats));
  app.add_option("--seconds", settings.seconds, "How long each run sends (1 to 3, by workload)")
      ->check(CLI::Range(0.01, 3600.0));
  app.add_option("--size", settings.size, "Bytes in a payload, instead of the workload's own")
      ->check(CLI::Range(smallest_payload, limits::payload_bytes));
  app.add_option("--topics", settings.topics, "Topics that each publisher takes in turn (1)")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--stored", settings.stored,
                 "Messages behind backlog, trace, audit and footprint (10000000)")
      ->check(CLI::Range(1000, 1'000'000'000));
  app.add_option("--consumer", settings.consumer, "JetStream's kind of consumer (the faster, by workload)")
      ->check(CLI::IsMember({"push", "pull"}));
  app.add_option("--data", settings.data, "Where the servers keep their data (build/)")
      ->check(CLI::ExistingDirectory);
  app.add_option("--program", settings.program, "The sealbus to run (build/sealbus)")
      ->check(CLI::ExistingFile);
}

void shorten(const CLI::App& app, Settings& settings) {
  if (app.count("--repeats") == 0) settings.repeats = 1;
  if (app.count("--stored") == 0) settings.stored = quick_stored;
  settings.seconds = settings.seconds.value_or(quick_seconds);
  fmt::print(stderr, "Quick run: {} s for each figure, and a store of {} messages instead of {}.\n",
             *settings.seconds, settings.stored, Settings().stored);
}

/// A suite that fails gives no figures, and the others still run.
int run_suites(const Settings& settings, bool json) {
  Results results;
  int status = 0;
  for (const auto& suite : suites) {
    if (std::ranges::none_of(suite.workloads, [&](const auto& name) { return settings.wants(name); }))
      continue;
    try {
      auto extended = results;
      suite.run(settings, extended);
      if (json) print_json(std::span(extended.figures()).subspan(results.figures().size()));
      results = std::move(extended);
    } catch (const std::exception& error) {
      fmt::print(stderr, "FAILED {}: {}\n", fmt::join(suite.workloads, ", "), error.what());
      status = 1;
    }
  }
  if (!json) print_tables(results, settings);
  if (status == 0 && results.figures().empty()) {
    fmt::print(stderr, "These workloads measure only sealbus. Add --system sealbus.\n");
    return 2;
  }
  return status;
}

}  // namespace
}  // namespace sealbus::bench

int main(int argc, char** argv) {
  using namespace sealbus::bench;
  CLI::App app("Measures Sealbus beside NATS JetStream and Redis Streams.", "tools/bench/run");
  Settings settings;
  bool json = false;
  app.add_flag("--json", json, "One object a line instead of tables");
  const auto* as_server = app.add_option("--mcp-server")->group("");
  declare_options(app, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (*as_server) {
    be_mcp_server(as_server->as<std::size_t>());
    return 0;
  }
  if (app.count("--quick") > 0) shorten(app, settings);

  if (sodium_init() < 0) return 1;
  sealbus::raise_descriptor_limit();
  catch_interrupts();
  try {
    return run_suites(settings, json);
  } catch (const Interrupted& interrupted) {
    return 128 + interrupted.signal;
  }
}
