#pragma once

#include <memory>
#include <optional>

#include "sealbus/error.hpp"
#include "wire/batch.hpp"
#include "wire/frame.hpp"

namespace sealbus::client {

class Connection;

/// A request's or command's wait for its answer.
struct Awaited {
  /// Known once the receipt is in. For a retry it is the earlier command.
  Id call = Id::none;
  std::optional<wire::Buffer> reply;
};

/// One tree of messages, from its first leaf until its receipts are in.
struct Flight {
  Flight(std::weak_ptr<Connection> owner, Id stream, std::uint64_t first_counter)
      : connection(std::move(owner)), batch(stream, first_counter) {}

  [[nodiscard]] bool has_landed() const { return receipts || failure; }
  [[nodiscard]] bool is_control() const { return wire::Header(batch.headers()[0]).type() == Type::control; }

  /// These need a flight that has landed.
  [[nodiscard]] std::optional<Error> error(std::size_t index) const;
  [[nodiscard]] Receipt receipt(std::size_t index) const;
  /// These need its receipts.
  [[nodiscard]] Id id(std::size_t index) const;
  [[nodiscard]] const fb::Stamp& stamp(std::size_t index) const;

  std::weak_ptr<Connection> connection;
  wire::BatchBuilder batch;
  /// Pipelined messages whose outcome nobody has asked for.
  std::vector<bool> unobserved;
  std::vector<std::pair<std::size_t, std::weak_ptr<Awaited>>> calls;

  std::optional<wire::Buffer> receipts;
  std::optional<Error> failure;
  /// For a control message.
  std::optional<wire::Buffer> answer;
};

}  // namespace sealbus::client
