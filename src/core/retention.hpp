#pragma once

#include "core/switchboard.hpp"

namespace sealbus::core {

/// Decides how far the policy's `[retention]` lets the horizon move, a bounded step at a time.
class Retention {
 public:
  Retention(Context& context, const Switchboard& switchboard)
      : context_(context), switchboard_(switchboard) {}

  /// Takes a step if one is due. True if there is more to do at once.
  bool advance();

 private:
  /// Chooses the entries that stay behind the horizon, and those that need not any longer.
  void sort_out(fb::ExpiredT& step, const std::vector<std::pair<Id, wire::Buffer>>& trimmed);

  Context& context_;
  const Switchboard& switchboard_;
  Time last_step_;
  bool has_more_ = false;
  /// The kept entries are looked at in turn, from here.
  Id next_kept_ = Id::none;
};

/// What `max_size` is held against.
state::Weight retained_weight(state::State& state);

}  // namespace sealbus::core
