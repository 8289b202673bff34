#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "transport/gauge.hpp"
#include "transport/listener.hpp"
#include "transport/socket.hpp"

namespace sealbus::transport {

/// Which of ZeroMQ's sockets belongs to whom, and how much memory each ties up. It cuts off those that take
/// too much, which a ROUTER cannot do.
///
/// A handshake names a key and no socket, and the monitor names a socket and no key. So each handshake gets a
/// ticket, and the first frame, which shows both ticket and descriptor, claims the socket. Until then it is a
/// stranger.
class Roster {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  /// ZeroMQ's thread lowers it.
  using Meter = std::shared_ptr<std::atomic<std::size_t>>;

  /// An agent, under any of its keys.
  struct Party {
    limits::PerAgent limits;
    Bucket connects;
    /// The tickets that no frame has claimed yet, and when each was issued.
    std::map<std::uint64_t, Instant> tickets;
    std::unordered_set<std::uint32_t> connections;
    std::size_t hoarded = 0;
    Meter unread = std::make_shared<std::atomic<std::size_t>>();
  };

  struct Connection {
    Caller caller;
    std::string user_id;
    Party* party = nullptr;
    /// Below 0 once its socket has closed. What it sent before that may still be on its way.
    int descriptor = -1;
    /// The bytes that ZeroMQ has read from it, those that have come out, and the difference at the last look.
    std::uint64_t read = 0;
    std::uint64_t taken = 0;
    std::size_t hoarded = 0;
    /// It is cut off then, unless it has sent more under a valid key.
    Instant expires;
    Meter unread = std::make_shared<std::atomic<std::size_t>>();
  };

  Roster(zmq::context_t& context, zmq::socket_t& router, bool is_tcp);

  [[nodiscard]] int descriptor() const { return monitor_.descriptor(); }
  /// Takes note of the sockets that have opened and closed.
  void follow();
  [[nodiscard]] bool has_strangers() const { return !strangers_.empty(); }

  /// None while the agent has too many connections or connects too often.
  std::optional<std::uint64_t> issue_ticket(identity::KeyId key);
  /// Null if the socket has closed. It is also cut off if its routing id gave no `number`, or a used one.
  Connection* claim(std::optional<std::uint32_t> number, const identity::PublicKey& key, std::uint64_t ticket,
                    int descriptor);
  Connection* find(std::uint32_t number);
  /// Closes its socket, if that is still open, and reports it as lost.
  void lose(std::uint32_t number);
  /// For a socket that is about to close, and they with it.
  void lose_all() {
    for (const auto& [number, connection] : connections_) lost.push_back(number);
  }

  /// Looks at some of the sockets, if that is due.
  void patrol(Instant now);
  void check_unread(Party& party);
  [[nodiscard]] std::size_t unread_by(std::string_view agent) const;

  Listener::Rules rules;
  /// The connections whose sockets have closed, and until when to wait for the last of their frames.
  std::unordered_map<std::uint32_t, Instant> leaving;
  std::vector<std::uint32_t> lost;
  std::vector<Expulsion> expelled;

 private:
  struct Socket {
    /// From the same series as tickets, so an older ticket belongs to an earlier user of the descriptor.
    std::uint64_t serial;
    Instant accepted;
    Gauge gauge;
    std::optional<std::uint32_t> connection;
  };

  Party& party_of(identity::KeyId key);
  void forget_socket(int descriptor);
  void cut(int descriptor);
  void inspect(int descriptor, Instant now);
  void inspect(Connection& connection, std::uint64_t read, Instant now);
  void thin_out_strangers(Instant now);
  /// Expels the connections that tie up most, until the rest are within `limit`.
  template <typename Measure>
  void shed(Party& party, std::size_t limit, Measure measure, std::string_view what);

  Monitor monitor_;
  bool is_tcp_;
  std::size_t most_sockets_;
  std::uint64_t serial_ = 0;
  std::map<int, Socket> sockets_;
  /// Their descriptors, oldest first.
  std::map<std::uint64_t, int> strangers_;
  std::unordered_map<std::uint32_t, Connection> connections_;
  /// The numbers of the last connections to end, whose frames may still be inside the broker.
  std::unordered_set<std::uint32_t> retired_;
  std::deque<std::uint32_t> retired_in_order_;
  TextMap<Party> parties_;
  Instant next_patrol_;
  std::chrono::nanoseconds other_threads_work_{};
  int last_inspected_ = -1;
};

}  // namespace sealbus::transport
