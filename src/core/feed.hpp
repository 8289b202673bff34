#pragma once

#include "core/context.hpp"
#include "wire/runs.hpp"

namespace sealbus::core {

class Supplier;

/// A subscriber's or an executor's claim on messages. It outlives its connection by a grace period, so a
/// client that reconnects keeps what it was working on.
struct Feed {
  state::FeedId id;
  Supplier* supplier = nullptr;
  /// Null while the client is away.
  Link* link = nullptr;
  Time abandoned_at;
  /// One of these says what it draws from.
  Id queue = Id::none;
  std::string tool;
  /// Its agent is quarantined, so it is handed nothing.
  bool is_paused = false;

  struct Credit {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  } granted, used;
  Holding held;

  [[nodiscard]] Credit credit() const {
    if (link == nullptr || is_paused || used.messages >= granted.messages || used.bytes >= granted.bytes)
      return {};
    if (link->account->is_congested) return {};
    // One with nothing in hand can always have a message, so an agent's idle feeds cannot block its busy one.
    const std::uint64_t room = std::max<std::size_t>(link->account->room(), held.messages == 0 ? 1 : 0);
    return {std::min(granted.messages - used.messages, room), granted.bytes - used.bytes};
  }
  void spend(std::size_t messages, std::size_t bytes) {
    used.messages += messages;
    used.bytes += bytes;
  }
};

/// Brings a subscription's part of its agent's account in line with its queue.
inline void count_held(Context& context, Feed& feed, const fb::QueueT& queue) {
  if (feed.link == nullptr) return;
  Holding held;
  for (const auto& lease : queue.leases) {
    if (state::feed_of(lease.holder()) != feed.id) continue;
    held.messages += lease.run().end() - lease.run().first();
    ++held.runs;
  }
  context.accounts.hold(*feed.link->account, feed.held, held);
}

/// What a client reports about the messages that it holds.
struct Settlement {
  wire::Runs done;
  wire::Runs failed;
  wire::Runs kept;
  fb::Rest rest = fb::Rest::stays;
};

/// Where feeds get their messages: topics' queues, or tools' commands.
class Supplier {
 public:
  virtual ~Supplier() = default;

  /// Whether the feed's agent may, under today's policy, have what the feed draws from.
  virtual std::optional<Denial> check(const Feed& feed, const policy::Role& role) = 0;
  /// The feed has a connection.
  virtual void join(Feed& feed) = 0;
  /// It is about to lose its connection.
  virtual void leave(Feed& feed) = 0;
  /// Also called when only its credit has changed.
  virtual void settle(Feed& feed, Settlement settlement) = 0;
  /// It has left, holds nothing, and will not come back.
  virtual void end(Feed& feed) = 0;
};

}  // namespace sealbus::core
