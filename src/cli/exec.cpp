#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/jobs.hpp"
#include "cli/program.hpp"

namespace sealbus::cli {
namespace {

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
  const auto count = job_count(given);
  const Program program(given.texts("PROGRAM"));
  const ToolHandler handler = [&](const Command& command) { return logged_result_of(program, command); };
  StopSignal stop;
  auto client = given.agent();
  run_jobs([&](const std::stop_token& token) { client.serve(tool, handler, token); }, count, stop,
           fmt::format("Serving {} with {}", printable(tool), printable(program.name())));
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
