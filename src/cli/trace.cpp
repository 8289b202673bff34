#include "admin/operator.hpp"
#include "audit/render.hpp"
#include "base/limits.hpp"
#include "cli/commands.hpp"
#include "cli/json_text.hpp"
#include "cli/output.hpp"
#include "cli/verify.hpp"

namespace sealbus::cli {
namespace {

constexpr Duration patience = std::chrono::minutes(10);

Exit trace(const Invocation& given) {
  const auto format = given.has("--format") ? given.text("--format") : (wants_json() ? "json" : "text");
  if (format != "text" && format != "json" && format != "dot" && format != "otlp")
    given.expected("--format", "text, json, dot or otlp");
  if (wants_json() && format != "json") given.expected("--format", "json, or left out, with --json");
  set_json(format == "json");

  nlohmann::json request{{"id", to_string(given.id("ID"))},
                         {"down", given.has("--down")},
                         {"received", given.has("--received")}};
  if (given.has("--limit")) request["limit"] = given.number("--limit", 1, limits::report_items);
  if (given.has("--bundle") && given.has("--received")) given.expected("--bundle", "it without --received");
  auto admin = given.admin();
  const auto answer = admin.ask("trace", request, patience);
  if (given.has("--bundle")) return export_bundle(given, admin, answer);
  if (format == "json") {
    print(visible_json(answer.dump()));
  } else if (format == "otlp") {
    print(visible_json(audit::render_otlp(answer)));
  } else {
    output_buffer() += format == "dot" ? audit::render_dot(answer) : audit::render_text(answer);
  }
  return Exit::done;
}

}  // namespace

void declare_trace(Menu menu) {
  menu.command("trace", "Show where a message came from, or whom it reached", trace)
      .argument("ID", "A message, a denial or a session")
      .flag("--down", "Go down to everyone affected instead of up to the sources")
      .flag("--received", "Also list all else that its sender had been handed, the likeliest cause first")
      .option("--bundle", "FILE", "Write it, with the signed messages, to a new file that others can verify")
      .flag("--no-payloads", "Leave the payloads out of the bundle")
      .option("--limit", "N", "The most messages to show")
      .option("--format", "FORMAT", "text, json, dot or otlp");
}

}  // namespace sealbus::cli
