#pragma once

#include <map>
#include <set>

#include "core/line.hpp"
#include "core/pattern_index.hpp"

namespace sealbus::core {

/// Routes messages on topics into queues. Each group has one, and so has each subscription without a group.
class Topics final : public Supplier {
 public:
  explicit Topics(Context& context);

  /// The feeds that held something when the broker last stopped, and their queues.
  std::map<state::FeedId, Id> former_feeds();
  /// Finds or opens the queue that a subscription draws from. `current` is the one that it had before.
  Result<Id> queue_for(const Account& account, const policy::Role& role, state::FeedId feed,
                       const fb::Subscribe& request, Id current);

  /// By role, name and pattern.
  [[nodiscard]] const std::map<std::string, Id>& groups() const { return groups_; }
  /// For a group whose feeds have ended.
  void remove_group(Id queue);

  std::optional<Denial> check(const Feed& feed, const policy::Role& role) override;
  void join(Feed& feed) override;
  void leave(Feed& feed) override;
  void settle(Feed& feed, Settlement settlement) override;
  void end(Feed& feed) override;

  [[nodiscard]] bool has_listener(std::string_view topic) const;
  void route(const state::Tree& tree);
  /// Opens and closes screens as the policy says, once the feeds that it no longer allows have ended.
  void follow_policy();
  /// For a queue that has subscribers, or is a screen.
  [[nodiscard]] const Line& line(Id queue) const { return lines_.at(queue); }
  /// Dead letters may have been put back.
  void review();
  /// True if there is more to do at once.
  bool pump();

 private:
  Line& open_line(Id queue);
  void close_line(Id queue);
  void save_screens();
  /// Those that have waited longest first, and only so many for each agent.
  void pump_lines();
  void match(std::string_view topic, std::vector<Line*>& lines) const;

  Context& context_;
  /// By role, name and pattern. Another role cannot take a group's messages by borrowing its name.
  std::map<std::string, Id> groups_;
  TextMap<std::size_t> groups_made_;
  std::map<Id, Line> lines_;
  PatternIndex<Line*> index_;
  std::set<Id> restless_;
  /// The lines that have set messages aside.
  std::set<Id> holding_;
  /// Closed queues whose sidings were too long to clear at once.
  std::set<Id> uncleared_;
  Id screens_saved_ = Id::none;
  std::uint64_t rounds_ = 0;
};

}  // namespace sealbus::core
