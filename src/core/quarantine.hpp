#pragma once

#include "core/context.hpp"
#include "state/containment.hpp"

namespace sealbus::core {

enum class Decided : std::uint8_t { by_operator, automatically };

/// Stops the agent's commands and holds its messages. It does nothing if the agent is quarantined already.
/// Call it at any time but while a tree is being judged: the core follows up before it hands out anything
/// more.
void quarantine(Context& context, const std::string& agent, const std::string& reason, Decided decided);
/// The agent must be quarantined.
void end_quarantine(Context& context, const std::string& agent, bool discard);

std::optional<Denial> check_not_quarantined(state::State& state, std::string_view agent);
/// For a command, which cannot wait for a release: it must not draw on anything that is held or discarded.
std::optional<Denial> check_attachments_free(state::State& state, const wire::Header& command, Id id);

/// The quarantined agent that a message must wait for: its sender, or an attachment's.
std::optional<std::string> awaited_agent(state::State& state, const state::Tree& tree, wire::Leaf leaf);

}  // namespace sealbus::core
