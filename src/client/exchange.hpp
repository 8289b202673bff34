#pragma once

#include "client/connection.hpp"

// The three shapes of a conversation: a message and its receipt, a call and its answer, an order to the
// broker.
namespace sealbus::client {

/// It points into the options. The type is the role's default unless they name one.
wire::Draft draft_of(const Connection& connection, std::string_view subject, const SendOptions& options);

/// Waits for a ticket's receipt, or throws its denial.
Receipt redeem(Connection& connection, Connection::Lock& lock, const Ticket& ticket, Instant deadline);

/// Sends a request or a command and returns its verified answer. A notice is thrown as the Error that it
/// holds.
Message call(Connection& connection, Connection::Lock& lock, wire::Draft draft, std::string_view payload,
             const SendOptions& options);
Message collect(Connection& connection, Connection::Lock& lock, Id command, Instant deadline);

struct Answer {
  Id id;
  std::string json;
  Verified goods;
};

Answer order(Connection& connection, std::string_view verb, std::string_view arguments,
             const SendOptions& options = {});

}  // namespace sealbus::client
