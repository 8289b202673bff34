#pragma once

#include "core/context.hpp"
#include "state/containment.hpp"

// A screen is a queue that only a verdict empties. So a message has passed it once it is behind the queue's
// cursor and neither leased nor set aside, and no more needs to be stored about it.
namespace sealbus::core {

using Screens = std::vector<const fb::ScreenT*>;

/// The screens that a message must pass, oldest first.
Screens screens_before(const Court& court, const state::Tree& tree, wire::Leaf leaf);
/// Whether any of these has yet to pass the message.
bool awaits_verdict(state::State& state, const Screens& screens, const state::Tree& tree, wire::Leaf leaf);
std::optional<Denial> check_screened(const Court& court, const state::Tree& tree, wire::Leaf leaf);

/// The queue of the role's screen, or Id::none.
Id find_screen(state::State& state, std::string_view role, std::string_view pattern);
/// Opens and closes screens, so that they are those of the policy.
void align_screens(Context& context);

/// Adds the tags and lets the messages go on. `order` is the screener's verdict, or Id::none if none came.
void pass_screen(Context& context, Id screen, wire::Runs messages, const Tags& tags, Id order);

}  // namespace sealbus::core
