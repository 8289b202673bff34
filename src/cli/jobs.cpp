#include "cli/jobs.hpp"

#include <spdlog/spdlog.h>

#include <future>

namespace sealbus::cli {

std::uint64_t job_count(const Invocation& given) {
  constexpr std::uint64_t most_jobs = 256;
  return given.number("--jobs", 1, most_jobs);
}

void run_jobs(const Job& job, std::uint64_t count, StopSignal& stop, std::string_view ready) {
  // Stopped from the start, this only learns whether the role may do the job. From then on a sender loses
  // nothing by being early: its message waits in the broker.
  const std::stop_source stopped;
  stopped.request_stop();
  job(stopped.get_token());
  spdlog::info("{}", ready);

  std::vector<std::future<void>> jobs;
  jobs.reserve(count);
  const auto stopping_all_on_error = [&stop](const auto& work) {
    try {
      work();
    } catch (...) {
      stop.request();
      throw;
    }
  };
  const auto run = [&] { stopping_all_on_error([&] { job(stop.token()); }); };
  stopping_all_on_error([&] {
    while (jobs.size() < count) jobs.push_back(std::async(std::launch::async, run));
    for (auto& running : jobs) running.wait();
  });
  for (auto& finished : jobs) finished.get();
  spdlog::info("Stopped");
}

}  // namespace sealbus::cli
