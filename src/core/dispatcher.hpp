#pragma once

#include <map>
#include <set>

#include "core/answers.hpp"
#include "core/feed.hpp"
#include "core/quotas/checks.hpp"
#include "core/quotas/fair_queue.hpp"

namespace sealbus::core {

/// The only way to an executor. It sees each open command through to a result or a notice.
class Dispatcher final : public Supplier {
 public:
  Dispatcher(Context& context, Answers& answers);

  /// The feeds that were running commands when the broker last stopped, and their tools.
  [[nodiscard]] std::map<state::FeedId, std::string> former_feeds() const;

  std::optional<Denial> check(const Feed& feed, const policy::Role& role) override;
  void join(Feed& feed) override;
  void leave(Feed& feed) override;
  void settle(Feed& feed, Settlement settlement) override;
  void end(Feed& feed) override;

  /// Takes note of a new tree's commands and answers.
  /// True if the tree has a command or a reply that was not denied.
  bool route(const state::TreePtr& tree);
  /// Brings the bookkeeping in line with a command's stage.
  void track(Id command);
  /// Ends the waiting commands of sessions that have been closed.
  void review();
  /// Ends the waiting commands that a quarantine stops.
  void stop_quarantined();
  /// Ends the held and queued commands that `check` denies, and returns them.
  wire::Runs cancel(const std::function<std::optional<Denial>(const state::Logged&)>& check);
  /// Dispatches what it can, except for the tools that must wait.
  void pump(const std::function<bool(std::string_view tool)>& must_wait);

  [[nodiscard]] const std::set<Id>& held() const { return held_; }
  [[nodiscard]] std::size_t waiting() const { return deadlines_.size(); }
  Waiting waiting_of(const std::string& caller) { return waiting_[caller]; }

 private:
  struct Workshop {
    FairQueue queued;
    std::vector<Feed*> executors;
    std::size_t turn = 0;
  };

  [[nodiscard]] const fb::CallT& row(Id command) const { return *context_.state.views.calls.find(command); }
  void fail(Id command, const Denial& denial);
  void lose(Id command);
  void expire();
  /// Ends the queued commands whose sticky executor has not come back.
  void fail_stranded();
  void pump(Workshop& workshop);
  /// The stream that the command's session sticks to, or 0.
  [[nodiscard]] std::uint64_t sticky_stream(const fb::CallT& call) const;
  void dispatch(Id command, Feed& executor);

  Context& context_;
  Answers& answers_;
  std::map<std::string, Workshop, std::less<>> workshops_;
  std::set<std::string> backlogged_;
  std::set<Id> held_;
  TextMap<Waiting> waiting_;
  std::set<std::pair<Time, Id>> deadlines_;
  std::map<state::FeedId, std::set<Id>> running_;
  /// Until when a stream that is not connected may still come back.
  std::map<std::uint64_t, Time> absent_;
  /// When to see whether a queued command's sticky executor is there. It saves scanning the queues.
  std::set<std::pair<Time, Id>> sticky_checks_;
  Time started_;
};

}  // namespace sealbus::core
