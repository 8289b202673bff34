#pragma once

#include "state/state.hpp"

// Who is quarantined, and what is screened. See docs/containment.md.
namespace sealbus::state {

/// A screen is the queue of this group, which no subscriber can join: it is not a valid name.
inline constexpr std::string_view screen_group = "#screen";

inline bool is_screen(const fb::QueueT& queue) { return queue.group == screen_group; }

/// Null unless the agent is quarantined now.
const fb::QuarantineT* quarantine_of(State& state, std::string_view agent);
inline bool is_quarantined(State& state, std::string_view agent) {
  return quarantine_of(state, agent) != nullptr;
}
[[nodiscard]] bool is_anyone_quarantined(State& state);

/// Whether a release has discarded this tree. What was sent in quarantine is gone for everyone. What is older
/// is gone only for a `taker` from before the release: the queue, call or message that would bring it.
[[nodiscard]] bool is_discarded(State& state, const Tree& tree, Id taker);

/// The screens, oldest first.
std::span<const std::unique_ptr<fb::ScreenT>> screens(State& state);

}  // namespace sealbus::state
