#include "transport/gauge.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>

namespace sealbus::transport {
namespace {

/// A Unix socket keeps no count, but each read lowers its peek offset, for which ZeroMQ has no other use.
constexpr int highest_offset = INT_MAX;

template <typename Value>
Value socket_option(int descriptor, int level, int name, Value value) {
  socklen_t size = sizeof value;
  ::getsockopt(descriptor, level, name, &value, &size);
  return value;
}

}  // namespace

Gauge::Gauge(int descriptor, bool is_tcp) : descriptor_(descriptor), is_tcp_(is_tcp) {
  if (!is_tcp) rewind();
}

void Gauge::rewind() {
  ::setsockopt(descriptor_, SOL_SOCKET, SO_PEEK_OFF, &highest_offset, sizeof highest_offset);
}

std::uint64_t Gauge::bytes_read() {
  if (is_tcp_) {
    const std::uint64_t received =
        socket_option(descriptor_, IPPROTO_TCP, TCP_INFO, tcp_info{}).tcpi_bytes_received;
    int waiting = 0;
    ::ioctl(descriptor_, FIONREAD, &waiting);
    return received - std::min<std::uint64_t>(received, waiting);
  }
  const int offset = socket_option(descriptor_, SOL_SOCKET, SO_PEEK_OFF, highest_offset);
  const std::uint64_t bytes = before_rewind_ + (offset < 0 ? 0 : highest_offset - offset);
  if (offset < highest_offset / 2) {
    rewind();
    before_rewind_ = bytes;
  }
  return bytes;
}

}  // namespace sealbus::transport
