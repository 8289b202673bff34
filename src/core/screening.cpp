#include "core/screening.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "policy/permissions.hpp"

namespace sealbus::core {
namespace {

bool is_set_aside(state::State& state, Id screen, const state::Tree& tree, wire::Leaf leaf) {
  const auto waits_for = [&](const std::string& agent) {
    return state.views.quarantines.find(agent) != nullptr &&
           state.sidings.contains(screen, {.agent = agent}, tree.id() + leaf);
  };
  return waits_for(tree.seal().sender) ||
         std::ranges::any_of(tree.header(leaf).attachments(), [&](const fb::Binding& binding) {
           return waits_for(state.log.tree(Id{binding.id()})->seal().sender);
         });
}

/// No message before this one still waits for the screen.
Id oldest_waiting(state::State& state, Id screen) {
  const auto& queue = *state.views.queues.find(screen);
  Id oldest{queue.leases.empty() ? queue.cursor : queue.leases.front().run().first()};
  for (const auto& [wait, head] : state.sidings.heads(screen)) oldest = std::min(oldest, head);
  return oldest;
}

}  // namespace

Screens screens_before(const Court& court, const state::Tree& tree, wire::Leaf leaf) {
  const auto all = state::screens(court.state);
  if (all.empty() || !tree.is_routed(leaf) || tree.seal().sender == broker_name) return {};
  const auto& sender_role = court.state.views.agents.find(tree.seal().sender)->role;
  Screens screens;
  for (const auto& screen : all) {
    if (raw(tree.id() + leaf) < screen->first || !covers(screen->pattern, tree.header(leaf).subject()))
      continue;
    // A screener's own message would wait behind the one that it has in hand.
    if (screen->role == sender_role) return {};
    screens.push_back(screen.get());
  }
  return screens;
}

bool awaits_verdict(state::State& state, const Screens& screens, const state::Tree& tree, wire::Leaf leaf) {
  const Id id = tree.id() + leaf;
  return std::ranges::any_of(screens, [&](const fb::ScreenT* screen) {
    const auto& queue = *state.views.queues.find(screen->queue);
    return raw(id) >= queue.cursor || state::is_leased(queue, id) ||
           is_set_aside(state, Id{screen->queue}, tree, leaf);
  });
}

std::optional<Denial> check_screened(const Court& court, const state::Tree& tree, wire::Leaf leaf) {
  const auto screens = screens_before(court, tree, leaf);
  if (!awaits_verdict(court.state, screens, tree, leaf)) return std::nullopt;
  return code::not_screened(
      fmt::format("Message {} cannot be attached until it has been screened.", raw(tree.id() + leaf)),
      "Send this again in a moment, or name that message as a parent.",
      fmt::format("roles.{}.screen.topics", screens.front()->role));
}

Id find_screen(state::State& state, std::string_view role, std::string_view pattern) {
  for (const auto& screen : state::screens(state)) {
    if (screen->role == role && screen->pattern == pattern) return Id{screen->queue};
  }
  return Id::none;
}

void align_screens(Context& context) {
  auto& state = context.state;
  std::map<Id, std::string> obsolete;
  for (const auto& screen : state::screens(state)) {
    const auto* role = context.policy->role(screen->role);
    if (role == nullptr || policy::check_screen(*role, screen->pattern))
      obsolete[Id{screen->queue}] = screen->pattern;
  }
  for (const auto& [name, role] : context.policy->roles) {
    for (const auto& pattern : role.screen.topics) {
      if (find_screen(state, name, pattern) != Id::none) continue;
      // Renaming a role or changing its pattern must not let what was waiting slip by.
      Id first = state.log.next();
      for (const auto& [queue, former] : obsolete) {
        if (overlap(pattern, former)) first = std::min(first, oldest_waiting(state, queue));
      }
      context.record(fb::QueueOpenedT{
          .role = name, .group = std::string(state::screen_group), .pattern = pattern, .cursor = raw(first)});
    }
  }
  for (const auto& [queue, pattern] : obsolete) context.record(fb::QueueClosedT{.queue = raw(queue)});
  context.sidings_may_move = true;
}

void pass_screen(Context& context, Id screen, wire::Runs messages, const Tags& tags, Id order) {
  if (messages.empty()) return;
  if (!tags.empty())
    context.record(fb::TaggedT{.tags = tags.names(), .messages = messages, .by = raw(order)});
  context.record(fb::ScreenedT{.queue = raw(screen), .messages = std::move(messages), .by = raw(order)});
  context.sidings_may_move = true;
}

}  // namespace sealbus::core
