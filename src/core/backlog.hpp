#pragma once

#include <map>

#include "core/context.hpp"
#include "core/pattern_index.hpp"
#include "wire/runs.hpp"

namespace sealbus::core {

/// Finds the queues that still wait for a message, as they are at the moment when it is made.
class Backlog {
 public:
  /// By queue.
  using Owed = std::map<Id, wire::Runs>;

  explicit Backlog(Context& context);

  /// The tree's messages that each queue has yet to be handed, or to acknowledge.
  Owed owed(const state::Tree& tree);
  /// Such as "group desk of role reader on news.>".
  [[nodiscard]] std::string name_of(Id queue) const;

 private:
  struct Place {
    Id queue;
    Id cursor;
  };

  /// Whether the queue has the message leased, or set aside.
  bool holds(Id queue, Id message);

  Context& context_;
  std::vector<Place> places_;
  PatternIndex<std::size_t> patterns_;
  std::map<Id, wire::Runs> leased_;
  std::map<Id, state::SidingHeads> sidings_;
};

/// Puts on the record that these queues will not get these messages.
void record_lapses(Context& context, Backlog::Owed owed);

}  // namespace sealbus::core
