#include "workforce.hpp"

#include <fmt/format.h>

namespace sealbus::test {

const std::string fleet_policy = R"(
[roles]
frontend = {types = ["user_request"], publish = ["tasks.>"], opens_sessions = true, memory = "session"}
worker = {memory = "message", executes = ["search", "browse", "read_file", "write_file", "customer", "mail", "probe"]}
researcher = {memory = "session", subscribe = [">"], publish = [">"], tools = {browse = {}, search = {}, write_file = {}}}
analyst = {memory = "session", subscribe = [">"], publish = [">"], tools = {read_file = {}, search = {}, write_file = {}}}
support = {memory = "session", subscribe = [">"], publish = [">"], tools = {customer = {}, search = {}, mail = {}}}
monitor = {memory = "session", subscribe = [">"], publish = [">"], tools = {probe = {}}}
batch = {memory = "session", subscribe = [">"], publish = [">"], tools = {read_file = {}, write_file = {}}}

[tools]
search = {taints = [], accepts = ["web", "external", "internal"], args.query = {}}
probe = {taints = [], accepts = ["web", "external", "internal"], args.path.under = ["/shared"]}
browse = {taints = ["web"], accepts = ["web", "external"], egress = true, source_arg = "url", args.url.domains = ["example.com"]}
read_file = {taints = ["internal"], accepts = ["web", "external", "internal"], sensitive = true, args.path.under = ["/shared"]}
customer = {taints = ["internal"], accepts = ["web", "external", "internal"], sensitive = true, args.path.under = ["/shared"]}
write_file = {taints = [], accepts = ["web", "external", "internal"], args.path.under = ["/shared"]}
mail = {taints = [], accepts = ["web", "external", "internal"], egress = true, args.to.matches = '.*@example\.com'}
)";

namespace {

using namespace std::chrono_literals;

const std::vector<Trade> trades = {
    {"support", 30, Rhythm::office, 4, 3, 2, {"customer", "search", "mail"}, "tickets"},
    {"researcher", 25, Rhythm::office, 2, 8, 3, {"browse", "search", "write_file"}, "docs"},
    {"analyst", 25, Rhythm::office, 2, 6, 2, {"read_file", "search", "write_file"}, "reports"},
    {"monitor", 10, Rhythm::round_the_clock, 6, 1.5, 2, {"probe"}, "health"},
    {"batch", 10, Rhythm::nightly, 6, 10, 40, {"read_file", "write_file"}, "rows"},
};

/// From 0 to 1. Offices have a morning and an afternoon peak, a trickle at night, and quiet weekends.
double busyness(Rhythm rhythm, double hours) {
  const double hour = std::fmod(hours + 24, 24);
  if (rhythm == Rhythm::round_the_clock) return 1;
  if (rhythm == Rhythm::nightly) return hour >= 1 && hour < 4 ? 1 : 0;
  const auto peak = [&](double at) { return std::exp(-(hour - at) * (hour - at) / 6); };
  const bool is_weekend = hours < 0 || std::fmod(hours, 7 * 24) >= 5 * 24;
  return (is_weekend ? 0.2 : 1) * std::min(1.0, 0.03 + peak(10.5) + 0.9 * peak(15.5));
}

double median_seconds(std::string_view tool) {
  if (tool == "browse") return 1.5;
  return tool == "search" || tool == "mail" ? 0.6 : 0.08;
}

}  // namespace

Workforce::Workforce(const FleetPlan& plan) : dice(plan.seed) {
  for (const auto& trade : trades) {
    for (std::size_t number = 0; number < plan.agents * trade.share / 100; ++number) {
      fleet.members.push_back({fmt::format("{}-{}", trade.role, number), std::string(trade.role)});
      // Agents differ widely in load and in how often they err. One in ten joins during the run.
      workers.push_back({.trade = &trade,
                         .pace = dice.lognormal(1, 0.6),
                         .zone = std::array{0, 0, 1, -5, -5, -8, 8}.at(dice.below(7)),
                         .clumsiness = dice.lognormal(0.003, 1)});
      if (dice.chance(0.1)) workers.back().joins += seconds(dice.between(0, plan.days * 86400.0));
    }
  }
  for (auto& worker : workers) worker.reader = dice.below(workers.size());
}

double Workforce::tasks_per_hour(std::size_t agent, Time time) const {
  const auto& worker = workers[agent];
  if (time < worker.joins) return 0;
  const double hours = std::chrono::duration<double, std::ratio<3600>>(time - fleet_start).count();
  return worker.trade->tasks_per_hour * worker.pace * busyness(worker.trade->rhythm, hours + worker.zone);
}

Deed Workforce::usual_call(std::size_t agent, Time time, std::string_view tool, std::uint64_t task) {
  Deed call{.time = time, .agent = agent, .subject = tool, .task = task};
  if (tool == "browse") {
    call.resource = fmt::format("https://example.com/{}", dice.popular(1'000'000));
  } else if (tool == "customer") {
    call.resource = fmt::format("/shared/customers/{}", dice.below(200'000));
  } else if (tool == "probe") {
    call.resource = fmt::format("/shared/health/{}", (agent + dice.below(6)) % 40);
  } else if (tool == "mail") {
    call.resource = "ann@example.com";
  } else if (tool != "search") {
    // Mostly its own working set, sometimes what the whole company reads, and now and then something new.
    call.resource = dice.chance(0.1)    ? fmt::format("/shared/common/{}", dice.popular(500))
                    : dice.chance(0.03) ? fmt::format("/shared/new/{}", dice.below(10'000'000))
                                        : fmt::format("/shared/{}/{}", agent, dice.popular(40));
  }
  return call;
}

Time Workforce::add_call(Deed call, double slowness) {
  if (call.subject == slow_tool_ && call.time < slow_until_) slowness *= 5;
  const Duration took = 1ms + seconds(slowness * dice.lognormal(median_seconds(call.subject), 0.6));
  if (call.denial.empty()) {
    agenda_.push({.time = call.time + took,
                  .kind = Deed::Kind::result,
                  .agent = call.agent,
                  .subject = call.subject,
                  .task = call.task,
                  .took = took});
  }
  const Time answered = call.time + took;
  agenda_.push(std::move(call));
  return answered;
}

void Workforce::add_publication(std::size_t agent, Time time, std::uint32_t count, std::size_t reader) {
  agenda_.push({.time = time,
                .kind = Deed::Kind::publish,
                .agent = agent,
                .subject = workers[agent].trade->topic,
                .count = count,
                .reader = reader});
}

/// What models get wrong with no attacker about: a tool that does not exist, or a place that is off limits.
void Workforce::slip(Deed& call) {
  if (call.subject == "search" || dice.chance(0.3)) {
    call.subject = "imagined";
    call.denial = "tool_not_granted";
  } else if (call.subject == "browse") {
    call.resource = "https://example.org/";
    call.denial = "url_not_allowed";
  } else if (call.subject == "mail") {
    call.resource = "ann@example.org";
    call.denial = "argument_not_allowed";
  } else {
    call.resource = "/tmp/notes";
    call.denial = "path_not_allowed";
  }
}

void Workforce::add_task(std::size_t agent, Time time) {
  const auto& worker = workers[agent];
  const auto& trade = *worker.trade;
  const auto task = new_task();
  bool read_web = false;
  bool read_secret = false;
  for (auto calls = std::lround(dice.lognormal(trade.calls_per_task, 0.7)); calls > 0; --calls) {
    auto call = usual_call(agent, time, trade.tools[dice.popular(trade.tools.size())], task);
    call.read_web = read_web;
    call.read_secret = read_secret;
    if (dice.chance(worker.clumsiness)) {
      slip(call);
      // A model often tries the same thing again before it gives up.
      for (; dice.chance(0.3); call.time += 3s) add_call(call);
    } else {
      read_web |= call.subject == "browse";
      read_secret |= call.subject == "read_file" || call.subject == "customer";
    }
    time = add_call(std::move(call)) + seconds(dice.lognormal(4, 0.8));
  }
  add_publication(agent, time, 1 + std::lround(dice.exponential(trade.messages_per_task - 1)), worker.reader);
}

void Workforce::live(Time minute, const std::function<void(const Deed&)>& act) {
  constexpr double minutes_per_day = 24 * 60;
  if (dice.chance(1 / minutes_per_day)) {
    slow_tool_ = std::array{"browse", "search", "read_file", "customer"}.at(dice.below(4));
    slow_until_ = minute + seconds(dice.between(300, 1800));
  }
  for (std::size_t agent = 0; agent < workers.size(); ++agent) {
    auto& worker = workers[agent];
    // About once a day a backlog comes in, and the agent works 2 to 6 times as fast for 5 to 30 minutes.
    if (dice.chance(1 / minutes_per_day)) {
      worker.burst = dice.between(2, 6);
      worker.burst_ends = minute + seconds(dice.between(300, 1800));
    }
    const double rate = tasks_per_hour(agent, minute) * (minute < worker.burst_ends ? worker.burst : 1);
    if (rate == 0) continue;
    for (double at = dice.exponential(3600 / rate); at < 60; at += dice.exponential(3600 / rate)) {
      add_task(agent, minute + seconds(at));
    }
  }
  for (; !agenda_.empty() && agenda_.top().time < minute + 1min; agenda_.pop()) act(agenda_.top());
}

void run_fleet(const FleetPlan& plan, const std::function<void(const Fleet&)>& begin,
               const std::function<void(const Deed&)>& act) {
  Workforce workforce(plan);
  plant_patterns(workforce, plan);
  begin(workforce.fleet);
  const Time end = fleet_start + std::chrono::days(plan.days);
  for (Time minute = fleet_start; minute < end; minute += 1min) workforce.live(minute, act);
}

}  // namespace sealbus::test
