#include "transport/socket.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstring>

namespace sealbus::transport {

zmq::context_t make_context() {
  // The first context sets up libpgm and the last tears it down, which races with a new first. So one stays.
  [[maybe_unused]] static void* volatile const kept = zmq_ctx_new();
  constexpr int most_sockets = 65535;
  return zmq::context_t(1, most_sockets);
}

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type, std::string_view endpoint) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string_view::npos);
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  return socket;
}

// These use the C calls, since cppzmq throws when a signal interrupts one.
bool receive(zmq::socket_t& socket, zmq::message_t& part) {
  while (zmq_msg_recv(part.handle(), socket.handle(), ZMQ_DONTWAIT) < 0) {
    if (zmq_errno() != EINTR) return false;
  }
  return true;
}

bool send(zmq::socket_t& socket, zmq::message_t part, bool more) {
  while (zmq_msg_send(part.handle(), socket.handle(), ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0) {
    if (zmq_errno() != EINTR) return false;
  }
  return true;
}

zmq::message_t to_message(const wire::Buffer& buffer) {
  return {const_cast<char*>(buffer.bytes().data()), buffer.bytes().size(),
          [](void* /*bytes*/, void* owner) { delete static_cast<wire::Buffer*>(owner); },
          new wire::Buffer(buffer)};
}

wire::Buffer to_buffer(zmq::message_t& message) {
  // Small frames lie anywhere in a buffer that they share, so they are copied. Large ones have their own.
  constexpr std::size_t shared_buffer_bytes = 8192;
  if (message.size() <= shared_buffer_bytes || std::bit_cast<std::uintptr_t>(message.data()) % 8 != 0) {
    return wire::Buffer(message.to_string());
  }
  const auto owner = std::make_shared<const zmq::message_t>(std::move(message));
  return {owner, owner->to_string_view()};
}

Monitor::Monitor(zmq::context_t& context, zmq::socket_t& watched, int events)
    : watched_(watched),
      events_(make_socket(context, zmq::socket_type::pair)),
      descriptor_(events_.get(zmq::sockopt::fd)) {
  static std::atomic<std::uint64_t> monitors = 0;
  const auto endpoint = fmt::format("inproc://monitor-{}", ++monitors);
  if (zmq_socket_monitor(watched.handle(), endpoint.c_str(), events) != 0) throw zmq::error_t();
  events_.set(zmq::sockopt::rcvhwm, 0);
  events_.connect(endpoint);
  // Arms the descriptor.
  next();
}

Monitor::~Monitor() { zmq_socket_monitor(watched_.handle(), nullptr, 0); }

std::optional<Monitor::Event> Monitor::next() {
  zmq::message_t part;
  if (!receive(events_, part)) return std::nullopt;
  Event event{};
  std::memcpy(&event.kind, part.data(), sizeof event.kind);
  std::memcpy(&event.value, part.data<char>() + sizeof event.kind, sizeof event.value);
  while (part.more() && receive(events_, part)) continue;
  return event;
}

}  // namespace sealbus::transport
