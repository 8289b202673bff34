// The workloads whose agents are in Python: see agents.py.
#include <fstream>

#include "systems/sealbus.hpp"
#include "workloads/workloads.hpp"

namespace sealbus::bench {
namespace {

/// Runs agents.py on the package that was built beside the program, and returns the figures that it prints.
std::vector<double> run_agents(const Settings& settings, const Sealbus& sealbus, const std::string& workload,
                               const Traffic& traffic, Seconds duration) {
  const auto figures_file = sealbus.bus().root / "figures";
  const File output(::open(figures_file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const auto package = settings.program.parent_path() / "python";
  Process agents(Program{.arguments = {"/usr/bin/env", "PYTHONPATH=" + package.string(), "/usr/bin/python3",
                                       "-B", SEALBUS_PYTHON_AGENTS, workload, sealbus.bus().keys(),
                                       std::to_string(duration.count()), std::to_string(traffic.size)},
                         .log = sealbus.bus().root / "agents.log",
                         .output = output.descriptor()});
  await(
      "the Python agents", [&] { return agents.has_finished(); }, duration + 2 * patience, 50ms);

  std::vector<double> figures;
  std::ifstream printed(figures_file);
  for (double figure = 0; printed >> figure;) figures.push_back(figure);
  return figures;
}

}  // namespace

void python_256(const Settings& settings, Results& results) {
  if (!settings.measures("sealbus")) return;
  const auto traffic = Traffic().adjusted(settings);
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    const auto rate =
        run_agents(settings, Sealbus(settings, traffic), "stream", traffic, settings.duration(3s));
    results.add({"python-256", "sealbus", "", "msg/s", fmt::format("{} B", traffic.size)}, rate.at(0));
  }
}

void python_call(const Settings& settings, Results& results) {
  if (!settings.measures("sealbus")) return;
  const auto traffic = Traffic().adjusted(settings);
  const auto note = fmt::format("{} B", traffic.size);
  for (std::size_t repeat = 0; repeat < settings.repeats; ++repeat) {
    const Sealbus sealbus(settings, traffic);
    sealbus.enrol("caller", 1);
    sealbus.enrol("executor", 1);
    const auto times = run_agents(settings, sealbus, "calls", traffic, settings.duration(1s));
    results.add({"python-call", "sealbus", "p50", "us", note}, times.at(0));
    results.add({"python-call", "sealbus", "p99", "us", note}, times.at(1));
  }
}

}  // namespace sealbus::bench
