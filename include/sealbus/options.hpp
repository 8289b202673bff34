#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sealbus/error.hpp"
#include "sealbus/message.hpp"

namespace sealbus {

struct ConnectOptions {
  /// Where to dial instead of the key file's address. Several are separated by a comma and a space.
  std::string address;
  /// How long the first connection waits for a broker to appear. Later ones retry for ever.
  Duration patience = std::chrono::seconds(2);
};

struct SendOptions {
  std::vector<Ref> parents;
  /// Readers receive these along with the message, even if the sender holds only a reference.
  std::vector<Ref> attachments;
  /// Added to the taint that the broker computes. The policy must use each of them.
  std::vector<std::string> tags;
  /// The URI that the content came from. It brings the tag `external`.
  std::string source;
  /// By default the parents' session, on which they must agree. Id::none sends outside any session.
  std::optional<Id> session;
  /// By default agent_result, or user_request for a role that may send only that.
  std::optional<Type> type;
  /// Sent as it is. By default the trace of the first parent that has one, with a new span id.
  std::string traceparent;
  /// For calls: a repeat under the same key gets the first result.
  std::string idempotency_key;
  /// For calls: told if the command has to wait for a person, with what a timeout would then throw.
  std::function<void(const Error&)> on_hold;
  /// How long to wait. A request or command that has not been handed over by then never is.
  Duration timeout = std::chrono::seconds(30);
  /// Ends the wait with `cancelled`. What was sent stays sent, and a hold stays.
  std::stop_token stop;
  /// For calls: why the model says that it calls, for approvers and the audit trail. Up to 2 KiB of UTF-8.
  std::string reason;
  /// False keeps the parents' traceparent from being carried on.
  bool continues_trace = true;
};

struct SubscribeOptions {
  /// Makes the subscription durable, and shares its messages among the role's agents that name this group.
  std::string group;
  /// The first id to deliver, or `from_start`. By default only new messages. An existing group keeps its
  /// place.
  std::optional<Id> from;
  /// Take no more messages than this, and so no more taint.
  std::optional<std::uint64_t> limit;
  /// By default a message is acknowledged when the next is asked for, or the subscription closes normally.
  bool manual_ack = false;
  /// A message that stays unacknowledged this long after next() returned it is delivered again.
  Duration ack_wait = std::chrono::minutes(5);
};

inline constexpr Id from_start{1};

struct SessionOptions {
  Duration ttl = std::chrono::hours(1);
  std::optional<std::uint32_t> max_commands;
  /// TOML that narrows tools and arguments and sets budgets; see docs/policy.md.
  std::string scope;
  Id parent = Id::none;
};

}  // namespace sealbus
