#pragma once

#include <optional>
#include <zmq.hpp>

#include "wire/flat.hpp"

// What both ends need of ZeroMQ. A socket's descriptor is edge-triggered: it signals again only after the
// socket has been read until it is empty, and a send can swallow the signal.
namespace sealbus::transport {

zmq::context_t make_context();
/// It discards unsent frames when closed: the protocol's receipts say what arrived.
zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type, std::string_view endpoint = {});

/// Never blocks. False if there is nothing.
bool receive(zmq::socket_t& socket, zmq::message_t& part);
/// Never blocks. False if the peer is gone or its queue is full.
bool send(zmq::socket_t& socket, zmq::message_t part, bool more = false);

/// Shares the buffer instead of copying it.
zmq::message_t to_message(const wire::Buffer& buffer);
/// Takes the message over.
wire::Buffer to_buffer(zmq::message_t& message);
inline zmq::const_buffer bytes_of(const identity::Bytes32& key) { return {key.data(), key.size()}; }

/// A socket's connection events. One that is not read blocks ZeroMQ's thread, so its queue has no limit.
class Monitor {
 public:
  struct Event {
    std::uint16_t kind;
    std::uint32_t value;
  };

  Monitor(zmq::context_t& context, zmq::socket_t& watched, int events);
  Monitor(const Monitor&) = delete;
  ~Monitor();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  std::optional<Event> next();

 private:
  zmq::socket_t& watched_;
  zmq::socket_t events_;
  int descriptor_;
};

}  // namespace sealbus::transport
