#pragma once

#include <string>
#include <string_view>

#include "base/limits.hpp"
#include "detect/stats/distinct.hpp"
#include "detect/stats/history.hpp"
#include "detect/stats/recent.hpp"
#include "detect/stats/sizes.hpp"
#include "detect/stats/usual.hpp"
#include "detect/stats/window.hpp"

// All that detection remembers. Every part has a fixed bound, and holds digests and ids but no agent's text.
// The small structs are on disk as they are, so each must keep the layout that profiles.fbs gives it.
namespace sealbus::detect {

struct Sighting {
  std::uint64_t key = 0;
  Minute minute = 0;
  std::uint32_t count = 0;
};

/// For a tool: its last call, a bit for each recent slow result, and its usual milliseconds.
/// For a topic: when the current window began, its messages since, and the usual number in a window.
struct Habit {
  std::uint64_t key = 0;
  Minute minute = 0;
  std::uint32_t count = 0;
  Usual usual;
};

/// A call for a sensitive resource.
struct Ask {
  std::uint64_t key = 0;
  Id message = Id::none;
  Minute minute = 0;
  std::uint32_t padding = 0;
};

enum class Signal : std::uint8_t { slower_calls, new_resource, faster_topic, denial_upstream };
inline constexpr std::size_t signal_kinds = 4;

/// The latest showing of one weak signal.
struct Sign {
  Id message = Id::none;
  Minute minute = 0;
  /// When it last counted towards an alert, which it does once in a window.
  Minute counted = 0;
  std::uint32_t seen = 0;
  std::uint32_t usual = 0;
};

struct AgentProfile {
  /// When its history began, and the last minute in which it sent anything.
  Time since;
  Minute active = 0;
  Window calls;
  Window messages;
  Distinct resources;
  History history;

  Minute denied = 0;
  Id denial = Id::none;
  /// The last alerts about its volume. A rise is not saved: at worst it counts twice.
  Minute surged = 0;
  Minute rose = 0;
  /// When it last called a sensitive tool whose results have no secret tag.
  Minute read_secret = 0;

  Recent<Habit, limits::known_tools> tools;
  Recent<Habit, limits::known_topics> topics;
  Recent<Sighting, limits::known_resources> known_resources;
  /// The share of its calls that name a resource that it has not used lately.
  Usual novelty;
  Recent<Sighting, limits::known_sessions> sessions;
  Recent<Ask, limits::known_resources> asks;
  std::array<Sign, signal_kinds> signs;

  [[nodiscard]] std::string pack() const;
  static AgentProfile unpack(const std::string& bytes);
};

struct RoleSign {
  Sign latest;
  /// Who showed it last, and how many did.
  std::string agent;
  Window agents;
};

struct RoleProfile {
  std::array<RoleSign, signal_kinds> signs;
  History history;
  Sizes session_sizes;

  [[nodiscard]] std::string pack() const;
  static RoleProfile unpack(const std::string& bytes);
};

}  // namespace sealbus::detect
