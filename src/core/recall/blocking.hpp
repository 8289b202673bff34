#pragma once

#include "core/court.hpp"

// What a recall refuses. It stands before the gate, so neither a policy nor `observe` can soften it.
namespace sealbus::core {

/// Gives a message the tag of each recall that covers its source. A result still passes, since its command
/// has run; any other such message is denied.
std::optional<Denial> check_source(Court& court, const state::Envelope& envelope, state::Ruling& ruling);

/// Denies a command that has or carries a recall's tag, or has a URL of a recalled source among its
/// arguments.
std::optional<Denial> check_recalls(Court& court, const wire::Header& command, std::string_view arguments,
                                    const state::Ruling& ruling);
std::optional<Denial> check_recalls(Court& court, const state::Logged& command);
std::optional<Denial> check_recalled_url(Court& court, std::string_view url);

/// Whether a recall of a source, which need not be in force, covers one of the command's arguments.
bool names_source(state::State& state, const policy::Policy& policy, const state::Logged& command,
                  const fb::RecallOpenedT& recall);

}  // namespace sealbus::core
