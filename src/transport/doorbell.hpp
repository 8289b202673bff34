#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <span>

#include "base/files.hpp"
#include "sealbus/command.hpp"

namespace sealbus::transport {

/// Wakes a thread that waits on descriptors.
class Doorbell {
 public:
  Doorbell() {
    if (descriptor() < 0) throw_io_error("create", "an event descriptor");
  }

  [[nodiscard]] int descriptor() const { return event_.descriptor(); }
  void ring() const { ::eventfd_write(descriptor(), 1); }
  void reset() const {
    eventfd_t rings = 0;
    ::eventfd_read(descriptor(), &rings);
  }

 private:
  File event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

/// Which of the descriptors are readable within the timeout. A signal only ends the wait early.
template <typename... Descriptors>
std::array<bool, sizeof...(Descriptors)> wait_readable(Duration timeout, Descriptors... descriptors) {
  std::array<pollfd, sizeof...(Descriptors)> items{pollfd{descriptors, POLLIN, 0}...};
  ::poll(items.data(), items.size(), static_cast<int>(timeout.count()));
  std::array<bool, sizeof...(Descriptors)> readable{};
  for (std::size_t index = 0; index < items.size(); ++index) readable[index] = items[index].revents != 0;
  return readable;
}

}  // namespace sealbus::transport
