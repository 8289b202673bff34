#pragma once

#include <deque>

#include "core/core.hpp"
#include "simulation/dice.hpp"
#include "simulation/model/model.hpp"
#include "simulation/run.hpp"

namespace sealbus::simulation {

/// One connection, with the frames that are under way in each direction.
struct Cable {
  std::uint32_t id = 0;
  std::string agent;
  identity::PublicKey key;
  std::deque<std::string> to_broker;
  std::deque<wire::Buffer> to_client;
  bool client_has_left = false;
  bool broker_has_left = false;
};

enum class Crash : std::uint8_t { none, before_commit, after_commit, while_sending };

/// The broker's machine: the real core, and what stands in for its socket, disk and clock.
class Host {
 public:
  Host(const Plan& plan, Dice& dice, Report& report);

  /// Null if the broker does not admit the key.
  std::shared_ptr<Cable> dial(const std::string& agent, const identity::PublicKey& key);
  void hang_up(Cable& cable);

  /// Receives, verifies, decides, commits and delivers, as broker::Broker does.
  void round(Crash crash = Crash::none);
  void restart_cleanly();
  void set_disk_full(bool is_full) { running_->core.set_disk_full(is_full); }
  void finish() { model_.finish(); }

  /// Counts it, and tells the history.
  void note(const std::string& what);

  Time now = time_at(1'800'000'000'000);
  /// While it is set, frames are delayed, repeated, swapped and lost.
  bool is_stormy = false;
  std::string policy_file;
  const identity::SecretKey operator_key;
  const identity::KeyFile broker;

 private:
  struct Running {
    Running(Disk& disk, const identity::KeyFile& key, const std::string& policy, Time now)
        : state(disk), core(state, key, policy, now) {}
    state::State state;
    core::Core core;
  };

  void start();
  void stop(bool is_crash);
  void carry(Cable& cable);
  void receive(const Cable& cable, std::string bytes);
  void commit();
  void deliver(std::size_t most);
  void tell(const std::function<std::string()>& line) const;
  void add_to_fingerprint(std::string_view bytes);

  const Plan& plan_;
  Dice& dice_;
  Report& report_;
  model::Model model_;
  Disk disk_;
  std::optional<Running> running_;
  std::map<std::uint32_t, std::shared_ptr<Cable>> cables_;
  std::uint32_t last_cable_ = 0;
  Time committed_at_;
  const Time started_ = now;
};

}  // namespace sealbus::simulation
