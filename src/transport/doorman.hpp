#pragma once

#include <deque>

#include "transport/roster.hpp"

namespace sealbus::transport {

/// Answers ZeroMQ's question whether a key may connect. An agent that connects too often is kept waiting.
class Doorman {
 public:
  /// What the User-Id of a connection's frames says.
  struct Pass {
    identity::PublicKey key;
    std::uint64_t ticket;
  };

  Doorman(zmq::context_t& context, Listener::Admit admit);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Listener::Admit& admission() const { return admit_; }
  [[nodiscard]] bool has_queue() const { return !queues_.empty(); }
  void serve(Roster& roster);

  static std::optional<Pass> read_pass(std::string_view user_id);

 private:
  struct Handshake {
    std::vector<zmq::message_t> parts;
    identity::PublicKey key;
    Roster::Instant asked;
  };

  /// False if there was none.
  bool take_requests();
  void answer(std::vector<zmq::message_t>& parts, std::string_view status, const std::string& user_id = {});

  Listener::Admit admit_;
  zmq::socket_t zap_;
  int descriptor_;
  std::unordered_map<identity::KeyId, std::deque<Handshake>> queues_;
};

}  // namespace sealbus::transport
