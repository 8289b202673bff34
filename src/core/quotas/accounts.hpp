#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/allowance.hpp"
#include "base/text.hpp"
#include "sealbus/error.hpp"

namespace sealbus::core {

/// Messages that were delivered and not yet acknowledged.
struct Holding {
  std::size_t messages = 0;
  std::size_t runs = 0;
};

/// What one agent has in use, over all its connections.
struct Account {
  std::string agent;
  limits::PerAgent limits;

  std::size_t connections = 0;
  std::size_t feeds = 0;
  std::size_t awaited = 0;
  /// Never too low, and counted anew when it reaches the limit.
  std::optional<std::size_t> sessions;
  Bucket streams;
  Holding holding;

  /// Bytes that were sent to it and have not left the broker. While they are too many it is sent no messages.
  std::size_t unread = 0;
  bool is_congested = false;
  /// What it has had of this round.
  std::size_t round_bytes = 0;
  std::size_t round_lines = 0;
  bool is_active = false;

  /// How many more messages it may hold.
  [[nodiscard]] std::size_t room() const {
    if (holding.runs >= limits::unacknowledged_runs_per_agent) return 0;
    return limits.unacknowledged - std::min(limits.unacknowledged, holding.messages);
  }
};

class Accounts {
 public:
  Account& of(std::string_view agent);

  void note_sent(Account& account, std::size_t bytes);
  /// Whether one more of its queues may hand out messages in this round.
  bool take_turn(Account& account);
  /// Replaces `held`, one feed's part of the account's holding.
  void hold(Account& account, Holding& held, Holding now);
  /// True if an agent that had to wait can be sent messages again.
  bool begin_round();

  /// What the transport still holds for an agent. Without it every frame counts as read by the next round.
  std::function<std::size_t(std::string_view agent)> unread_by;

 private:
  void activate(Account& account);

  TextMap<Account> accounts_;
  std::vector<Account*> active_;
  bool has_relief_ = false;
};

/// "AGENT is at its limit of 5 `what`", with `advice` and the policy's `key` as its remedy.
Denial over_quota(std::string_view agent, std::size_t limit, std::string_view what, std::string_view key,
                  std::string_view advice);

}  // namespace sealbus::core
