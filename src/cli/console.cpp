#include "console/console.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/pause.hpp"
#include "cli/approvals.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/stop_signal.hpp"
#include "cli/trail_text.hpp"

namespace sealbus::cli {
namespace {

void announce_link(const std::filesystem::path& file, const std::string& link) {
  if (file.empty()) {
    print_either({{"link", link}}, link);
    return flush();
  }
  const auto pending = std::filesystem::path(file) += ".new";
  std::error_code not_there;
  std::filesystem::remove(pending, not_there);
  create_file(pending, link + '\n', 0600);
  replace_file(pending, file);
}

Exit serve_console(const Invocation& given) {
  const StopSignal stop;
  const auto bus = given.bus();
  // Says that there is no bus, if that is why there is no key.
  if (!given.has("--as") && !std::filesystem::exists(bus.keys())) static_cast<void>(bus.read_policy());
  const console::Console console({
      .listen = given.text("--listen"),
      .origins = given.texts("--origin"),
      .credentials = {bus, given.has("--as") ? given.key_file() : bus.key_file(operator_name),
                      given.key_file("--approver")},
      .formats = {[](const Hold& hold) { return nlohmann::json(hold_json(hold)); }, trail_csv_heading(),
                  trail_csv_row},
      .announce = [&](const std::string& link) { announce_link(given.text("--link-file"), link); },
  });
  if (!console.server().is_loopback())
    note("The token crosses this network in the clear, as far as the proxy.");
  note(fmt::format("Listening on {}. Open the link: it works once, within 10 minutes.",
                   console.server().address()));
  while (!stop.requested())
    pause_until(std::chrono::steady_clock::now() + std::chrono::hours(1), stop.token());
  return Exit::done;
}

}  // namespace

void declare_console(Menu menu) {
  menu.command("console", "Serve a local page with alerts, traffic, lineage and approvals", serve_console)
      .option("--approver", "NAME", "The agent or key file that decides on held commands")
      .option("--listen", "[ADDRESS:]PORT", "By default on loopback; 0 takes a free port", "7467")
      .repeated("--origin", "URL",
                "Where a proxy or a tunnel shows the page, such as https://console.example")
      .option("--link-file", "FILE", "Write links to this private file, not to standard output");
}

}  // namespace sealbus::cli
