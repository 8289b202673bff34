#pragma once

#include <chrono>
#include <ctime>

namespace sealbus {

/// For the clocks that std::chrono lacks.
inline std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace sealbus
