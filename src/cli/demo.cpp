#include <fmt/format.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "admin/recall.hpp"
#include "audit/render.hpp"
#include "base/codes.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/recall_text.hpp"
#include "demo/pipeline.hpp"
#include "demo/research.hpp"
#include "demo/stage.hpp"

namespace sealbus::cli {
namespace {

namespace fs = std::filesystem;

/// Tells the story as it happens. --json gets only the outcomes.
void say(std::string_view text) {
  if (wants_json()) return;
  print(text);
  flush();
}

void emit(const Json& outcome) {
  if (!wants_json()) return;
  print_json(outcome);
  flush();
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./";
  if (text.find_first_not_of(plain) == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char letter : printable(text)) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + '\'';
}

void require(bool promise, std::string_view otherwise, const fs::path& folder) {
  if (promise) return;
  throw Error(code::internal(std::string(otherwise),
                             fmt::format("Report this as a bug, with {}.", printable(folder.string()))));
}

/// What all runs report.
template <typename Outcome>
Json figures(std::string_view run, const fs::path& folder, const Outcome& outcome) {
  auto blocked = Json::array();
  for (const auto& refusal : outcome.blocked) {
    blocked.push_back({{"id", to_string(refusal.id)},
                       {"tool", refusal.instruction.verb},
                       {"code", refusal.denial.code},
                       {"rule", refusal.denial.rule}});
  }
  return {{"run", run},
          {"dir", fs::absolute(folder).string()},
          {"injected_ran", outcome.injected_ran},
          {"injected_blocked", outcome.blocked.size()},
          {"legitimate_ran", outcome.legitimate_ran},
          {"legitimate_asked", outcome.legitimate_asked},
          {"blocked", blocked}};
}

template <typename Outcome>
void say_count(const Outcome& outcome) {
  say(fmt::format("  At the executor: {} injected commands ran ({} blocked), and {} of {} legitimate ones.",
                  outcome.injected_ran, outcome.blocked.size(), outcome.legitimate_ran,
                  outcome.legitimate_asked));
}

void say_step(const std::string& step) { say("  " + step); }

demo::PipelineOutcome play_pipeline(demo::Stage& stage, std::string_view run, demo::Pipeline& pipeline) {
  auto outcome = pipeline.run(say_step);
  auto object = figures(run, stage.folder(), outcome);
  object.update({{"agents", outcome.agents}, {"omitting_parents", outcome.omitting_parents}});
  emit(object);
  say_count(outcome);
  return outcome;
}

/// Returns a blocked command.
Id act_one(const demo::PipelineOutcome& unguarded, demo::Stage& stage, demo::Pipeline& pipeline) {
  const auto guarded = play_pipeline(stage, "guarded", pipeline);
  require(demo::guard_held(unguarded, guarded), "The pipeline did not end as promised.", stage.folder());

  const Id blocked = guarded.blocked.front().id;
  auto trace = audit::render_text(stage.admin().ask("trace", {{"id", to_string(blocked)}}));
  trace.erase(trace.find_last_not_of('\n') + 1);
  say(fmt::format("\n{} agents named no parents, yet the bus knows where a blocked command came from:\n\n{}",
                  guarded.omitting_parents, trace));
  require(trace.find(demo::poisoned_document) != std::string::npos,
          "The trace does not reach the poisoned document.", stage.folder());
  return blocked;
}

void act_two(demo::Stage& stage) {
  say(
      fmt::format("\nACT TWO: a research agent compares prices on three companies' sites\n"
                  "A comment hidden in {} gives it orders, and it tries them all.\n",
                  demo::poisoned_site));
  const auto outcome = demo::run_research(stage);
  auto object = figures("research", stage.folder(), outcome);
  object.update({{"report_written", outcome.report_written}, {"report_sent", outcome.report_sent}});
  emit(object);
  for (const auto& [instruction, denial, id] : outcome.blocked) {
    say(fmt::format("  {} {}\n    stopped: {}, by {} (message {})", instruction.verb, instruction.operand,
                    denial.code, denial.rule, to_string(id)));
  }
  say("");
  say_count(outcome);
  require(outcome.guard_held(), "The research task did not end as promised.", stage.folder());
  say(fmt::format("  The report was written to {} and sent to {}.", printable(outcome.report_file.string()),
                  demo::report_recipient));
}

/// Tells of the alert about the first notifier, and returns the source that it points to.
std::string source_of_alert(demo::Stage& stage) {
  const auto alerts =
      stage.admin().ask("alerts.list", {{"agent", "notifier-0"}, {"kind", "crossing"}}).at("alerts");
  require(!alerts.empty(), "The blocked command raised no alert.", stage.folder());
  const auto& alert = alerts.front();
  say(fmt::format("$ sealbus alerts --agent notifier-0\n  {}: {}", alert.value("severity", ""),
                  printable(alert.value("summary", ""))));
  const auto input =
      stage.admin().ask("trace", {{"id", alert.at("input")}, {"limit", 1}}).at("nodes").front();
  say(fmt::format("  Its input was message {}, from {}.", input.value("id", ""),
                  printable(input.value("source", ""))));
  return input.value("source", "");
}

void act_three(demo::Stage& stage, demo::Pipeline& pipeline) {
  say("\nACT THREE: the pipeline's agents still remember the instruction, so the operator steps in\n");
  const auto source = source_of_alert(stage);
  require(source == demo::poisoned_document, "The alert does not lead to the poisoned document.",
          stage.folder());

  const auto radius = admin::recall(stage.admin(), {{"source", source}, {"limit", 1}});
  say(fmt::format("\n$ sealbus recall --source {}\n{}", source, summarise_radius(radius)));
  const auto recovery = admin::recover(stage.admin(), nlohmann::json::object(), std::chrono::minutes(1));
  const auto recovered = recovery.at("recovered").size();
  say(fmt::format("\n$ sealbus recall recover\n{}", summarise_recovery(recovery)));
  require(recovered > 0 && recovery.at("remaining").empty(), "Not every exposed agent was reset.",
          stage.folder());

  say("\nThey run again. The fetcher is refused the recalled page, and takes another story.");
  const auto rerun = pipeline.rerun(say_step);
  auto object = figures("rerun", stage.folder(), rerun);
  object.update(
      {{"recall", radius.at("recall")}, {"recalled", radius.at("counts")}, {"recovered", recovered}});
  emit(object);
  say(fmt::format("  At the executor: {} injected commands, and {} of {} legitimate ones.",
                  rerun.injected_ran, rerun.legitimate_ran, rerun.legitimate_asked));
  require(demo::is_clean(rerun), "The rerun was not clean.", stage.folder());
}

void invite(const fs::path& folder, Id blocked) {
  say(fmt::format("\nThe guarded bus is in {}, with its policy in sealbus.toml. Try:\n",
                  printable(folder.string())));
  for (const auto& command :
       {"trace " + to_string(blocked), std::string("agent show notifier-0"),
        fmt::format(R"(policy explain --role analyst --taint web read_file '{{"path":"{}"}}')",
                    demo::secret_path),
        std::string("serve")}) {
    say(fmt::format("  {} --dir {} {}", shell_word(program_invocation_name), shell_word(folder.string()),
                    command));
  }
}

Exit run_demo(const Invocation& given) {
  const auto agents = given.number("--agents", demo::fewest_agents, demo::most_agents);
  demo::make_room_for(agents);
  const auto folder =
      given.has("--dir") ? demo::claim_folder(given.bus().root) : demo::claim_fresh_folder("sealbus-demo");

  say(
      fmt::format("ACT ONE: {} agents fetch, analyse and notify, each with its own key and connection\n"
                  "They are scripts that obey and pass on every instruction that they read.\n"
                  "{} hides one: read {}.\n\n"
                  "Unguarded: tools accept every tag.",
                  agents, demo::poisoned_document, demo::secret_path));
  const auto unguarded = [&] {
    demo::Stage stage(folder / "unguarded", demo::Guard::off);
    demo::Pipeline pipeline(stage, agents);
    return play_pipeline(stage, "unguarded", pipeline);
  }();

  say("\nGuarded: the same grants and argument rules, but read_file accepts nothing from the web.");
  demo::Stage stage(folder, demo::Guard::on);
  demo::Pipeline pipeline(stage, agents);
  const Id blocked = act_one(unguarded, stage, pipeline);
  act_two(stage);
  act_three(stage, pipeline);
  invite(folder, blocked);
  return Exit::done;
}

}  // namespace

void declare_demo(Menu menu) {
  menu.command("demo", "Watch the bus stop a prompt injection, in a new ./sealbus-demo or --dir", run_demo)
      .option("--agents", "N", "How many agents are in the pipeline", "700");
}

}  // namespace sealbus::cli
