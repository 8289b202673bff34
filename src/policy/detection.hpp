#pragma once

#include <cstdint>

#include "base/tags.hpp"
#include "sealbus/message.hpp"

namespace sealbus::policy {

inline constexpr std::uint32_t full_trust = 100;

/// What an agent does in an hour. Resources and tools count once each.
struct Activity {
  std::uint32_t calls = 0;
  std::uint32_t resources = 0;
  std::uint32_t tools = 0;
  std::uint32_t messages = 0;
};

/// In points of trust.
struct TrustRules {
  std::uint32_t crossing = 0;
  std::uint32_t incident = 0;
  std::uint32_t breach = 0;
  std::uint32_t recovery_per_hour = 0;
  /// Calls that are denied only for their tags take an agent no lower: others chose what it was sent.
  std::uint32_t taint_floor = 0;
};

/// The [detection] table. docs/policy.md explains each key, and `read_detection` has the defaults.
struct Detection {
  bool enabled = false;
  Duration repeat_window{};
  Tags secret_tags;

  Duration learning{};
  double surge_factor = 0;
  Activity least_baseline;

  std::uint32_t signals = 0;
  Duration signal_window{};
  double signal_factor = 0;

  std::uint32_t spread_agents = 0;
  Duration spread_window{};

  double session_factor = 0;
  std::uint32_t session_commands = 0;

  TrustRules trust;
};

}  // namespace sealbus::policy
