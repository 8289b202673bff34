#pragma once

#include <cstdint>

namespace sealbus::transport {

/// Counts what ZeroMQ has read from one of its TCP or Unix sockets, by asking the kernel.
class Gauge {
 public:
  Gauge(int descriptor, bool is_tcp);

  std::uint64_t bytes_read();

 private:
  void rewind();

  int descriptor_;
  bool is_tcp_;
  std::uint64_t before_rewind_ = 0;
};

}  // namespace sealbus::transport
