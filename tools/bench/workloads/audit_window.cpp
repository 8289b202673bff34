#include "workloads/audit_window.hpp"

#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace sealbus::bench {
namespace {

/// Until the command has printed its first row and ended, which is a little more than the wait for that row.
Seconds time_first_row(const Sealbus& sealbus, Time begins, bool all) {
  std::vector<std::string> words = {"audit",
                                    "list",
                                    "--json",
                                    "--limit",
                                    "1",
                                    "--since",
                                    format_time(begins),
                                    "--until",
                                    format_time(begins + std::chrono::hours(1))};
  if (all) words.emplace_back("--all");
  const auto path = sealbus.bus().root / "audit.jsonl";
  const File output(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  auto program = sealbus.command(std::move(words));
  program.output = output.descriptor();

  const auto start = Clock::now();
  Process(program).wait();
  const auto taken = since(start);
  const auto row = nlohmann::json::parse(read_file(path, 1U << 20U), nullptr, false);
  if (!row.is_object() || row.value("time", "") < format_time(begins) ||
      (!all && row.value("kind", "") != "command"))
    fail("The audit's first row is not the first of its window: {}", row.dump());
  return taken;
}

}  // namespace

void plant_denial(const Sealbus& sealbus) {
  try {
    sealbus.connect("publisher").call("download", "{}");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::denied) throw;
  }
}

void time_audit_window(const Sealbus& sealbus, Time begins, std::size_t stored, Results& results) {
  for (const bool all : {false, true}) {
    results.add({"audit", "sealbus", all ? "all" : "default", "ms",
                 fmt::format("to the first row, among {} messages", stored)},
                time_first_row(sealbus, begins, all) / 1ms);
  }
}

}  // namespace sealbus::bench
