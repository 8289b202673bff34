#include "core/epochs.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "core/control.hpp"

namespace sealbus::core {
namespace {
constexpr const char* check_effects = "Check the tool's effects before you call again with a new key.";
}

Denial stream_forgotten() {
  return code::bus_restored(
      "The bus has been restored, so what was under way may or may not have taken effect.",
      "Send messages again. Before you repeat a command, check the tool's effects.");
}

Denial outcome_forgotten() {
  return code::outcome_unknown("The bus has been restored, and no longer knows what became of the call.",
                               check_effects);
}

Denial key_spent_by(Id lost_command) {
  return code::outcome_unknown(
      fmt::format("Command {} used this idempotency key and may have run, but a restore lost its outcome.",
                  raw(lost_command)),
      check_effects);
}

Denial paused_too_long() {
  return code::commands_paused("Commands are paused since the bus was restored, and this one did not run.",
                               "Have an operator run `sealbus resume`, then call again.");
}

std::string pause_warning(state::State& state) {
  const auto& epoch = state::epoch_of(state);
  if (!epoch.is_paused) return {};
  return fmt::format(
      "COMMANDS ARE PAUSED since the {} at {}.{} Check keys and exposure as docs/backup.md lists, then run "
      "`sealbus resume`.",
      fb::EnumNameRewind(epoch.cause), format_time(time_at(epoch.time)),
      epoch.exposure_is_assumed ? " Every agent and store was given every tag." : "");
}

Effect resume_commands(Desk& desk, const Order& /*order*/) {
  if (!state::epoch_of(desk.context.state).is_paused)
    throw Error(code::not_found("Commands are not paused.", "Only a restore or a salvage pauses them."));
  return [&desk] { desk.context.record(fb::CommandsResumedT{}); };
}

}  // namespace sealbus::core
