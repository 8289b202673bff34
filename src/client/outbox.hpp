#pragma once

#include <deque>

#include "client/flight.hpp"

namespace sealbus::client {

/// A message's place in its flight.
struct Ticket {
  std::shared_ptr<Flight> flight;
  std::size_t index = 0;
};

/// The messages that have no receipt yet. A lone one leaves at once. While any are under way, later ones
/// gather into one tree, which leaves when it is full or the receipts are in: no timer is involved.
class Outbox {
 public:
  explicit Outbox(Connection& connection) : connection_(connection) {}

  /// Throws if the message is not valid.
  Ticket add(const wire::Draft& draft, std::string_view payload, bool pipelined);

  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool has_unsent() const { return gathering_ != nullptr; }
  /// The newest flight without its receipts, or null.
  [[nodiscard]] std::shared_ptr<Flight> last() const;
  /// The oldest failure of a pipelined message that nobody has seen, and forgets the rest.
  std::optional<Error> take_unobserved_error();

  /// The flight that has now landed, if any.
  std::shared_ptr<Flight> on_receipts(const wire::Buffer& frame);
  void on_answer(const wire::Buffer& frame);
  /// On a new connection, which may have a new key.
  void resend();
  /// The broker took none of what is under way. The counters start again from the first of those.
  void fail(const Error& error);
  void start_stream() { next_counter_ = 0; }

 private:
  void launch();
  void send(const Flight& flight);
  void note_trouble(const std::shared_ptr<Flight>& flight);
  std::string_view next_salt();

  Connection& connection_;
  wire::Builder header_builder_;
  std::array<std::uint8_t, 256 * wire::salt_bytes> salts_{};
  std::size_t salts_used_ = salts_.size();
  std::uint64_t next_counter_ = 0;
  std::shared_ptr<Flight> gathering_;
  std::deque<std::shared_ptr<Flight>> airborne_;
  std::size_t airborne_bytes_ = 0;
  /// Control messages that have a receipt and no answer yet.
  std::vector<std::shared_ptr<Flight>> questions_;
  std::deque<std::shared_ptr<Flight>> troubled_;
};

}  // namespace sealbus::client
