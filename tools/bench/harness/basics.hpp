#pragma once

#include <fmt/core.h>

#include <chrono>
#include <stdexcept>

namespace sealbus::bench {

using namespace std::chrono_literals;

/// One clock for all processes, so a time taken in one means the same in another.
using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Seconds = std::chrono::duration<double>;

/// After this much silence a server is stuck or a message is lost.
inline constexpr std::chrono::milliseconds patience = 60s;

inline Seconds since(Instant start) { return Clock::now() - start; }

template <typename... Values>
[[noreturn]] void fail(fmt::format_string<Values...> text, Values&&... values) {
  throw std::runtime_error(fmt::format(text, std::forward<Values>(values)...));
}

}  // namespace sealbus::bench
