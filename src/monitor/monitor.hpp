#pragma once

#include "core/core.hpp"
#include "monitor/counters.hpp"
#include "monitor/event_log.hpp"
#include "monitor/pulse.hpp"

namespace sealbus::monitor {

/// Watches a serving broker from its own thread, and tells the world outside: metrics, a heartbeat and a log.
class Monitor final : state::Observer {
 public:
  /// `more_metrics` follow its own.
  Monitor(state::State& state, const core::Core& core, std::filesystem::path data, PulseWriter& pulse,
          std::string more_metrics);
  Monitor(const Monitor&) = delete;
  ~Monitor();

  /// Call it every round. It is the heartbeat, so a loop that hangs shows.
  void beat();
  void count_commit(std::chrono::duration<double> taken) { counters_.count_commit(taken); }

 private:
  void saw(const state::Tree& tree) override;
  void saw(Id id, const fb::EventUnion& event) override;
  void log_message(const state::Tree& tree, state::Leaf leaf);
  void log_denial(Id id, const std::string& agent, const Denial& denial, nlohmann::json fields);
  void renew_rations();
  std::string metrics();

  state::State& state_;
  const core::Core& core_;
  std::filesystem::path data_;
  Time started_;
  Counters counters_;
  EventLog log_;
  Ration denials_{100, 10};
  Ration lifecycle_{100, 100};
  std::chrono::steady_clock::time_point next_beat_;
  std::size_t beats_ = 0;
  bool was_disk_full_ = false;
  PulseWriter& pulse_;
  std::string more_metrics_;
};

}  // namespace sealbus::monitor
