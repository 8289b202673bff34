#include "core/yard.hpp"

#include <algorithm>

#include "core/quarantine.hpp"
#include "state/recalls.hpp"

namespace sealbus::core {
namespace {

constexpr std::size_t trees_resumed_at_once = 32;

bool is_lost(state::State& state, const state::Tree& tree, Id taker) {
  return state.is_revoked(tree.seal().key) || state::is_discarded(state, tree, taker);
}

}  // namespace

Yard::Yard(Context& context, Id queue)
    : context_(context),
      queue_(queue),
      is_screen_(state::is_screen(*context.state.views.queues.find(queue))),
      heads_(context.state.sidings.heads(queue)) {}

void Yard::enter(const state::Tree& tree) {
  auto& state = context_.state;
  // What a screen drops counts as passed, so it drops only what no later queue or attachment can bring.
  is_dropped_ = is_lost(state, tree, is_screen_ ? state.log.next() : queue_);
  const auto is_recalled = [](const state::Ruling& ruling) {
    return state::recall_behind(ruling) != Id::none;
  };
  is_clear_ = !state::is_anyone_quarantined(state) && state::screens(state).empty() &&
              std::ranges::none_of(tree.rulings(), is_recalled);
}

Yard::Fate Yard::examine(const state::Tree& tree, wire::Leaf leaf) {
  const Id id = tree.id() + leaf;
  const auto screens = screens_before(context_, tree, leaf);
  if (is_screen_ && screens.empty()) return Fate::dropped;
  if (auto agent = awaited_agent(context_.state, tree, leaf))
    return set_aside({.agent = std::move(*agent)}, id);
  // A screen still gives its verdict, so that lifting the recall lets nothing past unscreened.
  if (const Id recall = state::recall_behind(tree.ruling(leaf)); recall != Id::none && !is_screen_)
    return set_aside({.agent = state::recall_tag(recall)}, id);
  if (is_screen_ || screens.empty()) return Fate::leaves;

  // Verdicts come in any order, so a message that has passed still waits behind one that has not.
  const state::Wait wait{Id{screens.front()->queue}};
  const auto head = heads_.find(wait);
  const bool is_behind = head != heads_.end() && head->second < id;
  return is_behind || awaits_verdict(context_.state, screens, tree, leaf) ? set_aside(wait, id)
                                                                          : Fate::leaves;
}

Yard::Fate Yard::set_aside(const state::Wait& wait, Id message) {
  wire::append(unparked_[wait], message);
  Id& head = heads_.try_emplace(wait, message).first->second;
  head = std::min(head, message);
  return Fate::set_aside;
}

void Yard::park() {
  for (auto& [wait, messages] : unparked_)
    context_.record(fb::ParkedT{{}, raw(queue_), raw(wait.screen), wait.agent, std::move(messages)});
  unparked_.clear();
}

bool Yard::still_waits(const state::Wait& wait, Id message) const {
  auto& state = context_.state;
  if (state::recall_behind(wait.agent) != Id::none) return !state.log.withdrawn().contains(wait.agent);
  if (wait.screen == Id::none) return state::is_quarantined(state, wait.agent);
  // One that now waits for something else comes out too, and is sorted anew.
  const auto [tree, leaf] = state.log.at(message);
  const auto screens = screens_before(context_, *tree, leaf);
  return !screens.empty() && Id{screens.front()->queue} == wait.screen &&
         awaits_verdict(state, screens, *tree, leaf) && !awaited_agent(state, *tree, leaf) &&
         !is_lost(state, *tree, queue_);
}

bool Yard::resume() {
  if (!may_move_) return false;
  const auto due =
      std::ranges::find_if(heads_, [&](const auto& head) { return !still_waits(head.first, head.second); });
  may_move_ = due != heads_.end();
  if (may_move_ && !resume(due->first, due->second)) heads_.erase(due);
  return may_move_;
}

bool Yard::resume(const state::Wait& wait, Id head) {
  std::vector<wire::Runs> trees;
  context_.state.sidings.walk(queue_, wait, head, [&](const wire::Runs& messages) {
    trees.push_back(messages);
    return trees.size() <= trees_resumed_at_once;
  });
  wire::Runs resumed;
  std::size_t count = 0;
  Id rest = Id::none;
  for (std::size_t index = 0; index < trees.size() && rest == Id::none; ++index) {
    const bool is_enough = index == trees_resumed_at_once || count >= limits::tree_leaves;
    wire::for_each_id(trees[index], [&](Id id) {
      if (rest == Id::none && (is_enough || still_waits(wait, id))) rest = id;
      if (rest != Id::none) return;
      wire::append(resumed, id);
      ++count;
    });
  }
  context_.record(fb::ResumedT{{}, raw(queue_), raw(wait.screen), wait.agent, std::move(resumed)});
  heads_.at(wait) = rest;
  return rest != Id::none;
}

}  // namespace sealbus::core
