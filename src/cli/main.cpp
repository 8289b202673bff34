#include <fcntl.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>

#include "base/codes.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace sealbus::cli {
namespace {

void declare_all(Menu menu) {
#define SEALBUS_CALL(name) declare_##name(menu);
  menu.heading("For agents");
  SEALBUS_AGENT_COMMANDS(SEALBUS_CALL)
  menu.heading("For operators");
  SEALBUS_OPERATOR_COMMANDS(SEALBUS_CALL)
#undef SEALBUS_CALL
}

void prepare_process() {
  // If a standard stream is closed, a socket or a database file would take its number and our output.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
  // A write that fails must be an error to handle, not the end of the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_color_mt("sealbus"));
  spdlog::set_pattern("%Y-%m-%dT%T.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
}

int fail(const Error& error) {
  report(error);
  return static_cast<int>(error.kind());
}

}  // namespace
}  // namespace sealbus::cli

int main(int count, char** words) {
  using namespace sealbus;
  try {
    cli::prepare_process();
    const auto exit = cli::Menu::run(cli::declare_all, count, words);
    cli::flush();
    return static_cast<int>(exit);
  } catch (const Error& error) {
    return cli::fail(error);
  } catch (const std::system_error& error) {
    return cli::fail(
        Error(code::io_failed(error.what(), "Check the path, its permissions and the system's limits.")));
  } catch (const std::exception& error) {
    return cli::fail(
        Error(code::internal(error.what(), "Check the free memory. If that is not it, report a bug.")));
  }
}
