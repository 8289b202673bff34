#pragma once

#include <deque>

#include "core/cargo.hpp"
#include "core/feed.hpp"
#include "core/yard.hpp"

namespace sealbus::core {

/// A queue while it has subscribers. It holds only ids, and when it falls far behind not even those: it then
/// finds its messages in the log, so a slow subscriber costs the others nothing.
class Line {
 public:
  Line(Context& context, Id queue);

  [[nodiscard]] Id queue() const { return queue_; }
  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  /// Beyond the pattern: the broker's topics are only for the roles that they concern.
  [[nodiscard]] bool may_hear(std::string_view topic) const;

  [[nodiscard]] bool is_screen() const { return yard_.is_screen(); }
  /// The members that are not quarantined.
  [[nodiscard]] std::size_t listeners() const;
  /// How many messages are known to be unacknowledged or still to come. While it `is_behind`, there may be
  /// more.
  [[nodiscard]] std::size_t backlog() const;
  [[nodiscard]] bool is_behind() const { return !live_; }
  [[nodiscard]] bool is_holding() const { return !yard_.is_empty(); }

  /// A new message matches.
  void offer(Id id);
  /// Some of the queue's messages may now wait to be delivered again.
  void expect_returns() { may_have_returns_ = true; }
  /// Some of those that it holds may now be free to go.
  void expect_movement() { yard_.expect_movement(); }
  /// Hands messages to members with credit. True if there is more to do at once.
  bool pump();
  /// Before it closes: moves the queue's cursor past what is known not to match.
  void save_place();

  std::vector<Feed*> members;
  /// The round in which it last had a turn.
  std::uint64_t last_pumped = 0;

 private:
  [[nodiscard]] const fb::QueueT& row() const { return *context_.state.views.queues.find(queue_); }
  void catch_up();
  bool hand_out();
  std::deque<fb::Run> returns_for(const Feed& feed);
  /// Hands the feed a frame of messages from the front of `ids`, and returns those that nobody may get.
  wire::Runs deliver(Feed& feed, std::deque<fb::Run>& ids, std::size_t most);
  void redeliver();

  Context& context_;
  Id queue_;
  std::string role_;
  std::string pattern_;
  Yard yard_;
  std::deque<fb::Run> ready_;
  /// While false, `ready_` is filled from the log, which has been searched up to `searched_`.
  bool live_ = false;
  Id searched_;
  bool may_have_returns_ = true;
  std::size_t turn_ = 0;
  /// By how much it keeps fewer ids in memory, because its agent has many subscriptions.
  std::size_t thrift_ = 1;
};

/// Makes dead letters of the queue's messages that have failed `max_deliveries` times. A screen passes
/// them instead, with every tag that its screener could have added.
void bury_hopeless(Context& context, Id queue);

}  // namespace sealbus::core
