#pragma once

#include <cmath>
#include <numbers>
#include <queue>
#include <random>
#include <span>

#include "fleet.hpp"

namespace sealbus::test {

/// The standard distributions differ between libraries, and a seed must give the same fleet everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  double unit() { return (static_cast<double>(engine_() >> 11) + 0.5) / 0x1p53; }
  bool chance(double probability) { return unit() < probability; }
  double between(double low, double high) { return low + (high - low) * unit(); }
  std::size_t below(std::size_t end) { return engine_() % end; }
  double exponential(double mean) { return -mean * std::log(unit()); }
  double lognormal(double median, double sigma) {
    const double radius = std::sqrt(-2 * std::log(unit()));
    return median * std::exp(sigma * radius * std::cos(2 * std::numbers::pi * unit()));
  }
  /// Zipf's law: the n-th most popular comes up about 1/n as often as the first.
  std::size_t popular(std::size_t end) { return static_cast<std::size_t>(std::pow(end + 1.0, unit())) - 1; }

 private:
  std::mt19937_64 engine_;
};

inline Duration seconds(double count) { return Duration(std::llround(count * 1000)); }

enum class Rhythm : std::uint8_t { office, round_the_clock, nightly };

struct Trade {
  std::string_view role;
  /// Of the fleet, in percent.
  std::size_t share;
  Rhythm rhythm;
  /// For the median agent, at the busiest time of day.
  double tasks_per_hour;
  double calls_per_task;
  double messages_per_task;
  /// The first is the most used.
  std::vector<std::string_view> tools;
  std::string_view topic;
};

struct Worker {
  const Trade* trade = nullptr;
  double pace = 1;
  /// Hours ahead of UTC.
  int zone = 0;
  /// The share of its calls that are denied.
  double clumsiness = 0;
  Time joins = fleet_start;
  Time burst_ends;
  double burst = 1;
  std::size_t reader = 0;
};

/// The fleet's ordinary life, and the agenda to which plants add.
class Workforce {
 public:
  explicit Workforce(const FleetPlan& plan);

  /// Draws the tasks that begin in this minute, then acts out all that is due before its end.
  void live(Time minute, const std::function<void(const Deed&)>& act);

  /// How many tasks an hour the agent takes on at this time, bursts aside.
  [[nodiscard]] double tasks_per_hour(std::size_t agent, Time time) const;
  /// An ordinary call that the policy allows, not yet on the agenda.
  Deed usual_call(std::size_t agent, Time time, std::string_view tool, std::uint64_t task);
  /// Puts a call on the agenda with its result, and returns when that comes.
  Time add_call(Deed call, double slowness = 1);
  void add_publication(std::size_t agent, Time time, std::uint32_t count, std::size_t reader);
  std::uint64_t new_task() { return ++tasks_; }

  Dice dice;
  Fleet fleet;
  std::vector<Worker> workers;

 private:
  void add_task(std::size_t agent, Time time);
  void slip(Deed& call);

  struct IsLater {
    bool operator()(const Deed& left, const Deed& right) const { return left.time > right.time; }
  };
  std::priority_queue<Deed, std::vector<Deed>, IsLater> agenda_;
  std::uint64_t tasks_ = 0;
  /// Now and then one tool is slow for everyone.
  std::string_view slow_tool_;
  Time slow_until_;
};

/// Adds each pattern `plan.plantings` times.
void plant_patterns(Workforce& workforce, const FleetPlan& plan);

}  // namespace sealbus::test
