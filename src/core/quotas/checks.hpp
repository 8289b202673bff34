#pragma once

#include "core/context.hpp"

// Each says why an agent may not have one more of something.
namespace sealbus::core {

/// `total` is the number of connections that the broker has.
std::optional<Denial> check_connection(Context& context, Account& account, std::size_t total,
                                       bool opens_stream);
std::optional<Denial> check_feed(const Link& link);
/// It counts the session if there is room.
std::optional<Denial> reserve_session(Context& context, Account& account);

/// An agent's commands that no executor has taken yet.
struct Waiting {
  std::size_t queued = 0;
  std::size_t held = 0;
};
/// For a command that has been ruled on. It counts the command if there is room.
std::optional<Denial> reserve_command(const Account& account, Waiting& waiting, state::Verdict verdict);

/// Whether the policy lets a role send less in one message than the wire can carry.
bool narrows_messages(const limits::PerAgent& allowed);
std::optional<Denial> check_message(const limits::PerAgent& allowed, const state::Envelope& envelope);

}  // namespace sealbus::core
