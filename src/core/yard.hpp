#pragma once

#include "core/screening.hpp"

namespace sealbus::core {

/// Decides which of a queue's messages may leave now, and keeps those that must wait in its sidings.
/// Quarantine, screening and recalls all hold messages here, so none stops the queue.
class Yard {
 public:
  enum class Fate : std::uint8_t { leaves, set_aside, dropped };

  Yard(Context& context, Id queue);

  /// Must come before `sort` is asked about this tree, each time.
  void enter(const state::Tree& tree);
  /// Ask in ascending order, and then call `park`.
  Fate sort(const state::Tree& tree, wire::Leaf leaf) {
    if (is_dropped_ || (!is_screen_ && identity::has_passed(tree.header(leaf).deadline(), context_.now)))
      return Fate::dropped;
    return is_clear_ ? Fate::leaves : examine(tree, leaf);
  }
  /// Records what has been set aside. It moves the queue's cursor, so it follows the hand-over of the rest.
  void park();

  [[nodiscard]] bool is_screen() const { return is_screen_; }
  [[nodiscard]] bool is_empty() const { return heads_.empty(); }
  /// What a siding waits for may have happened.
  void expect_movement() { may_move_ = true; }
  /// Returns the front of one siding to the queue, if any need wait no longer.
  bool resume();

 private:
  Fate examine(const state::Tree& tree, wire::Leaf leaf);
  Fate set_aside(const state::Wait& wait, Id message);
  [[nodiscard]] bool still_waits(const state::Wait& wait, Id message) const;
  /// False if that emptied the siding.
  bool resume(const state::Wait& wait, Id head);

  Context& context_;
  Id queue_;
  bool is_screen_;
  state::SidingHeads heads_;
  std::map<state::Wait, wire::Runs> unparked_;
  bool may_move_ = true;
  /// About the tree that was entered: nobody may get it; nothing on the bus holds messages.
  bool is_dropped_ = false;
  bool is_clear_ = false;
};

}  // namespace sealbus::core
