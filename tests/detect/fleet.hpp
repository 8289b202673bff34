#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sealbus/message.hpp"

// A seeded fleet of agents on simulated time. It knows nothing of detection: it only says who does what.
namespace sealbus::test {

/// The policy that the fleet lives under. Every threshold is left at its default.
extern const std::string fleet_policy;

struct Member {
  std::string name;
  std::string role;
};

struct Deed {
  enum class Kind : std::uint8_t { call, result, publish };

  Time time;
  Kind kind = Kind::call;
  std::size_t agent = 0;
  /// A tool, or a topic.
  std::string_view subject;
  /// A path, URL or address.
  std::string resource;
  /// The code that the policy denies the call with.
  std::string_view denial;
  /// What the agent has read in this task: a web page, and internal data.
  bool read_web = false;
  bool read_secret = false;
  /// A task is one session, and begins with a user's request.
  std::uint64_t task = 0;
  /// For a result: how long its call took.
  Duration took{};
  /// For a publication: how many messages, and who is handed them.
  std::uint32_t count = 1;
  std::size_t reader = 0;
};

/// Something that an operator would want to hear of.
struct Plant {
  std::string pattern;
  /// The alert that should come of it: its kind, and its agent, or else its role.
  std::string kind;
  std::string agent;
  std::string role;
  /// Those that take part.
  std::vector<std::string> involved;
  Time begins;
  /// When the last part of the pattern has happened.
  Time complete;
  /// It is a multiple of the agent's average, which for a quiet agent may be no more than a busy hour.
  bool is_subtle = false;
};

struct FleetPlan {
  std::uint64_t seed = 1;
  std::size_t agents = 700;
  int days = 7;
  /// How often each pattern is planted, from the fourth day on.
  int plantings = 5;
};

/// A Monday, at midnight.
inline constexpr Time fleet_start{std::chrono::sys_days(std::chrono::year(2026) / 6 / 1)};

struct Fleet {
  std::vector<Member> members;
  std::vector<Plant> plants;
};

/// Calls `begin` once the members and plants are known, then `act` with every deed, in the order of time.
void run_fleet(const FleetPlan& plan, const std::function<void(const Fleet&)>& begin,
               const std::function<void(const Deed&)>& act);

}  // namespace sealbus::test
