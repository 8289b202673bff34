#include "simulation/run.hpp"

#include "simulation/cast.hpp"
#include "simulation/policies.hpp"

namespace sealbus::simulation {
namespace {

class World {
 public:
  World(const Plan& plan, Report& report)
      : report_(report), dice_(plan.seed), host_(plan, dice_, report), operator_(host_, dice_, cast_) {
    for (auto& part : parts()) cast_.emplace_back(host_, dice_, cast_, std::move(part));
  }

  void storm(std::size_t steps) {
    host_.is_stormy = true;
    for (std::size_t step = 0; step < steps && report_.breaches.empty(); ++step) {
      host_.now += Duration(dice_.below(30));
      latest_ = std::max(latest_, host_.now);
      if (operator_.client.attend() && dice_.one_in(12)) operator_.act();
      for (auto& agent : cast_) {
        if (dice_.one_in(2) || !agent.client.attend()) continue;
        agent.work();
        if (dice_.one_in(8)) agent.act();
      }
      strike();
    }
    host_.is_stormy = false;
  }

  /// Gives everyone a working key and connection under the usual policy.
  void mend() {
    host_.now = std::max(latest_, host_.now);
    host_.set_disk_full(false);
    operator_.client.hang_up();
    idle(8, Duration(10));
    if (!report_.breaches.empty()) return;
    operator_.reload(usual_policy());
    for (auto& agent : cast_) operator_.restore(agent);
    idle(2, Duration(10));
    for (auto& agent : cast_) agent.client.hang_up();
    idle(8, Duration(10));
  }

  /// Outlasts every deadline, grace and quota.
  void finish() {
    idle(70, Duration(1000));
    for (std::size_t handed = 0; std::exchange(handed, report_.counts["Handed"]) != report_.counts["Handed"];)
      idle(4, Duration(10));
    if (report_.breaches.empty()) host_.finish();
  }

 private:
  void idle(int rounds, Duration each) {
    for (; rounds > 0 && report_.breaches.empty(); --rounds) {
      host_.now += each;
      operator_.client.attend();
      for (auto& agent : cast_) {
        if (agent.client.attend()) agent.work();
      }
      host_.round();
    }
  }

  /// A round of the broker's, and perhaps a fault.
  void strike() {
    auto& client = dice_.one_in(12) ? operator_.client : dice_.pick(cast_).client;
    const auto fate = dice_.below(1000);
    if (fate < 6)
      return host_.round(dice_.any({Crash::before_commit, Crash::after_commit, Crash::while_sending}));
    if (fate < 8) return host_.restart_cleanly();
    if (fate < 13) {
      const Duration jump(dice_.one_in(12) ? 3'600'000 : dice_.below(8000));
      const bool is_forward = dice_.one_in(2);
      host_.note(is_forward ? "the clock jumps forward" : "the clock jumps back");
      host_.now += is_forward ? jump : -jump;
    } else if (fate < 50) {
      host_.note("a connection breaks");
      client.hang_up();
    } else if (fate < 62) {
      host_.note("a client dies");
      client.forget();
    } else if (fate < 150) {
      host_.set_disk_full(fate == 62);
    }
    host_.round();
  }

  Report& report_;
  Dice dice_;
  Host host_;
  Cast cast_;
  Operator operator_;
  Time latest_;
};

}  // namespace

Report run(const Plan& plan) {
  Report report;
  try {
    World world(plan, report);
    world.mend();
    world.storm(plan.steps);
    world.mend();
    world.finish();
  } catch (const std::exception& error) {
    report.breaches.push_back(
        {Promise::none, fmt::format("the run ended with an exception: {}", error.what())});
  }
  return report;
}

}  // namespace sealbus::simulation
