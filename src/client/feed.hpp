#pragma once

#include <deque>
#include <map>

#include "client/connection.hpp"
#include "sealbus/command.hpp"
#include "wire/runs.hpp"

namespace sealbus::client {

/// The client's side of a subscription, of screening, or of serving a tool.
///
/// It asks for about as many messages as its reader can handle in a tenth of a second. A slow reader thus
/// holds one at a time, leaves the rest to its group, and is not tainted by what it has yet to ask for.
class Feed {
 public:
  enum class Kind : std::uint8_t { topics, screening, commands };

  /// Returns once the broker has accepted it.
  Feed(std::shared_ptr<Connection> connection, Kind kind, std::string_view subject, SubscribeOptions options);
  Feed(const Feed&) = delete;
  ~Feed();

  std::optional<Message> next(std::optional<Duration> timeout);
  /// Those of the command that next() returned last.
  [[nodiscard]] const std::vector<PathGrant>& paths() const { return paths_; }
  void settle(Id message, bool succeeded);
  /// Asks for nothing more. next() then returns what was already on its way, and ends.
  void wind_down();
  void close(bool succeeded);

  // For the connection, under its lock.
  void subscribe();
  void on_subscribed(Id from);
  void on_delivery(const wire::Buffer& frame);
  void on_refusal(Error error) { refusal_ = std::move(error); }
  /// The client is going away first: reports what is finished and gives back the rest.
  void end_with(Error error);
  void withdraw_credit();
  /// Returns to the broker the messages that the reader has not taken, with no failure counted.
  void give_back_messages();
  [[nodiscard]] bool has_unread() const { return buffered_.messages > 0; }
  /// After a pause: asks for messages again if anyone is waiting.
  void resume();
  void before_ping(std::uint64_t number);
  void on_pong(std::uint64_t number);
  /// Returns when it is next due.
  Instant run_timers(Instant now);

 private:
  struct Amount {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  void finish(Id message, bool succeeded);
  void open_frame();
  void check_belongs(const Verified& verified) const;
  Message take(Instant now);
  void replenish(Instant now);
  void send_flow(Instant now, bool close = false);
  void fail_overdue(Instant now);
  void drop_buffer();
  [[nodiscard]] Instant due_from(Instant now) const;

  std::shared_ptr<Connection> connection_;
  const Kind kind_;
  const std::string subject_;
  const SubscribeOptions options_;
  std::uint32_t number_ = 0;
  bool is_subscribed_ = false;
  /// Until Subscribed comes, deliveries are those that Subscribe has just given back.
  bool is_resuming_ = false;
  bool is_winding_down_ = false;
  bool is_closed_ = false;
  std::optional<Error> refusal_;
  /// Where a new queue would have to start, should the broker have given up on the old one.
  Id resume_from_;

  std::deque<wire::Buffer> frames_;
  Verified opened_;
  std::size_t next_opened_ = 0;
  /// When the reader counts as stalled, unless it takes another of those.
  Instant buffer_due_;
  std::vector<PathGrant> paths_;
  /// What the reader has, and until when. Without manual acks that is only `current_`.
  std::map<Id, Instant> in_hand_;
  std::optional<std::pair<Id, Instant>> current_;

  /// On this connection.
  Amount granted_;
  Amount received_;
  Amount buffered_;
  std::uint64_t window_ = 1;
  std::uint64_t taken_ = 0;
  std::uint64_t taken_at_last_grant_ = 0;
  Instant last_grant_;
  Clock::duration waited_{};
  /// The threads that wait in next().
  std::size_t readers_ = 0;

  wire::Runs done_;
  wire::Runs failed_;
  Instant last_flow_;
  Instant next_overdue_check_;
  /// Acknowledgements that a crash of the broker could still lose, and the ping that will cover the first
  /// few.
  wire::Runs unconfirmed_;
  std::optional<std::pair<std::uint64_t, std::size_t>> confirming_;
};

}  // namespace sealbus::client
