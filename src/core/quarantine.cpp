#include "core/quarantine.hpp"

#include <fmt/format.h>

namespace sealbus::core {

void quarantine(Context& context, const std::string& agent, const std::string& reason, Decided decided) {
  if (state::is_quarantined(context.state, agent)) return;
  context.record(
      fb::QuarantinedT{.agent = agent, .reason = reason, .automatic = decided == Decided::automatically});
  context.quarantines_changed = true;
}

void end_quarantine(Context& context, const std::string& agent, bool discard) {
  context.record(fb::ReleasedT{.agent = agent, .discard = discard});
  context.quarantines_changed = true;
}

std::optional<Denial> check_not_quarantined(state::State& state, std::string_view agent) {
  if (!state::is_quarantined(state, agent)) return std::nullopt;
  return code::quarantined(fmt::format("Agent {} is quarantined.", agent),
                           fmt::format("Have an operator run `sealbus agent release {}`.", agent));
}

std::optional<Denial> check_attachments_free(state::State& state, const wire::Header& command, Id id) {
  for (const auto& binding : command.attachments()) {
    const auto tree = state.log.tree(Id{binding.id()});
    if (state::is_quarantined(state, tree->seal().sender) || state::is_discarded(state, *tree, id)) {
      return code::quarantined(fmt::format("Attachment {} is held or was discarded: {} was quarantined.",
                                           binding.id(), tree->seal().sender),
                               "Call again without it, or once an operator has released it.");
    }
  }
  return std::nullopt;
}

std::optional<std::string> awaited_agent(state::State& state, const state::Tree& tree, wire::Leaf leaf) {
  if (!state::is_anyone_quarantined(state)) return std::nullopt;
  if (state::is_quarantined(state, tree.seal().sender)) return tree.seal().sender;
  for (const auto& binding : tree.header(leaf).attachments()) {
    const auto attached = state.log.tree(Id{binding.id()});
    if (state::is_quarantined(state, attached->seal().sender)) return attached->seal().sender;
  }
  return std::nullopt;
}

}  // namespace sealbus::core
