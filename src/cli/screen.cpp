#include <spdlog/spdlog.h>

#include <iterator>
#include <sstream>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/jobs.hpp"
#include "cli/message_text.hpp"
#include "cli/output.hpp"
#include "cli/program.hpp"

namespace sealbus::cli {
namespace {

std::vector<std::string> tags_for(const Program& program, const Message& message) {
  auto [failure, output, errors] = program.run(message_json(message) + '\n');
  errors.erase(errors.find_last_not_of('\n') + 1);
  if (!errors.empty()) spdlog::info("Message {}: {}", to_string(message.id), printable(errors));
  if (!failure.empty()) {
    spdlog::warn("Message {} has no verdict: {} {}", to_string(message.id), printable(program.name()),
                 failure);
    throw std::runtime_error(failure);
  }
  std::istringstream words{std::string(without_bom(output))};
  std::vector<std::string> tags(std::istream_iterator<std::string>(words), {});
  if (!tags.empty()) {
    spdlog::info("Message {} from {} gets {}", to_string(message.id), message.sender,
                 printable(listed(tags)));
  }
  return tags;
}

Exit screen(const Invocation& given) {
  const auto pattern = given.text("PATTERN");
  const auto count = job_count(given);
  const Program program(given.texts("PROGRAM"));
  const ScreenHandler handler = [&](const Message& message) { return tags_for(program, message); };
  StopSignal stop;
  auto client = given.agent();
  run_jobs([&](const std::stop_token& token) { client.screen(pattern, handler, token); }, count, stop,
           fmt::format("Screening {} with {}", printable(pattern), printable(program.name())));
  return Exit::done;
}

}  // namespace

void declare_screen(Menu menu) {
  menu.command("screen", "Screen topics with a program: a message on its stdin, tags on its stdout", screen)
      .argument("PATTERN", "One of the role's screen.topics")
      .trailing("PROGRAM", "The program and its own arguments. No shell is used")
      .option("--jobs", "N", "How many messages may be screened at once", "1");
}

}  // namespace sealbus::cli
