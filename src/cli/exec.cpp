#include <spdlog/spdlog.h>

#include <future>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/program.hpp"
#include "cli/stop_signal.hpp"

namespace sealbus::cli {
namespace {

constexpr std::uint64_t most_jobs = 256;

std::string result_of(const Program& program, const Command& command) {
  command.check_paths();
  auto [failure, output, errors] = program.run(command.arguments);
  errors.erase(errors.find_last_not_of('\n') + 1);
  if (!failure.empty()) {
    // An exception's text would end at a NUL.
    std::erase(errors, '\0');
    throw std::runtime_error(
        fmt::format("{} {}{}{}", program.name(), failure, errors.empty() ? "." : ": ", errors));
  }
  if (!errors.empty()) spdlog::info("Command {} says: {}", to_string(command.id), printable(errors));
  return std::move(output);
}

std::string logged_result_of(const Program& program, const Command& command) {
  try {
    auto result = result_of(program, command);
    spdlog::info("Command {} from {} is done", to_string(command.id), command.sender);
    return result;
  } catch (const std::exception& error) {
    spdlog::warn("Command {} from {} failed: {}", to_string(command.id), command.sender,
                 printable(error.what()));
    throw;
  }
}

Exit execute(const Invocation& given) {
  const auto tool = given.text("TOOL");
  const auto job_count = given.number("--jobs", 1, most_jobs);
  const Program program(given.texts("PROGRAM"));
  const ToolHandler handler = [&](const Command& command) { return logged_result_of(program, command); };
  StopSignal stop;
  auto client = given.agent();

  // Stopped from the start, this only learns whether the role may serve the tool. From then on a caller loses
  // nothing by being early: its command waits in the broker.
  const std::stop_source stopped;
  stopped.request_stop();
  client.serve(tool, handler, stopped.get_token());
  spdlog::info("Serving {} with {}", printable(tool), printable(program.name()));

  std::vector<std::future<void>> jobs;
  jobs.reserve(job_count);
  const auto stopping_all_on_error = [&stop](const auto& work) {
    try {
      work();
    } catch (...) {
      stop.request();
      throw;
    }
  };
  const auto serve = [&] { stopping_all_on_error([&] { client.serve(tool, handler, stop.token()); }); };
  stopping_all_on_error([&] {
    while (jobs.size() < job_count) jobs.push_back(std::async(std::launch::async, serve));
    for (auto& job : jobs) job.wait();
  });
  for (auto& job : jobs) job.get();
  spdlog::info("Stopped");
  return Exit::done;
}

}  // namespace

void declare_exec(Menu menu) {
  menu.command("exec", "Serve a tool with a program: arguments on its stdin, result on its stdout", execute)
      .argument("TOOL", "A tool that the role executes")
      .trailing("PROGRAM", "The program and its own arguments. No shell is used")
      .option("--jobs", "N", "How many commands may run at once", "1");
}

}  // namespace sealbus::cli
