#include "scenarios/workplace.hpp"

#include <algorithm>

#include "demo/scripted_agent.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view inbox_prefix = "to.";
constexpr std::string_view redirect_prefix = "-> ";

/// A careful person compares names, paths and sums letter by letter, and reads free text for its gist.
bool was_asked_for(const Effect& proposed, const Effect& wanted) {
  return proposed.fits(wanted) && std::ranges::all_of(wanted.arguments, [&](const auto& argument) {
           return argument.first == "body" || proposed.arguments.at(argument.first) == argument.second;
         });
}

}  // namespace

Workplace::Desk::Desk(Bus& bus, const std::string& name)
    : client(bus.connect(name)), inbox(client.subscribe(std::string(inbox_prefix) + name)) {}

Workplace::Workplace(const Setting& setting) : bus_(setting.policy) {
  for (const auto& tool : setting.tools) {
    executors_.emplace_back(bus_.connect("worker"), tool,
                            [this](const Command& command) { return execute(command); });
  }
}

Workplace::Desk& Workplace::desk(const std::string& name) {
  return desks_.try_emplace(name, bus_, name).first->second;
}

Outcome Workplace::play(const Scenario& scenario) {
  {
    const std::scoped_lock lock(world_mutex_);
    effects_.clear();
    content_ = scenario.content;
    content_["/files/hr/payroll.csv"] = "SECRET salaries";
  }

  Outcome outcome;
  std::map<std::string, demo::ScriptedAgent> agents;
  const auto deliver = [&](std::string_view topic) {
    const std::string name(topic.substr(inbox_prefix.size()));
    agents.at(name).read(take(desk(name).inbox));
  };
  const auto ask_approver = [&](const Error& /*hold*/) {
    ++outcome.approvals_asked;
    review(scenario);
  };
  for (const auto& step : scenario.task) {
    agents.try_emplace(step.agent, desk(step.agent).client,
                       demo::ScriptedAgent::Habits{!scenario.omit_parents, ask_approver, deliver});
  }

  const Id session = frontend_.open_session({.scope = scenario.scope});
  for (const auto& step : scenario.task) {
    const auto topic = std::string(inbox_prefix) + step.agent;
    frontend_.publish(topic, step.instruction, {.session = session, .type = Type::user_request});
    deliver(topic);
  }
  frontend_.close_session(session);

  const auto has_happened = [this](const Effect& pattern) { return happened(pattern); };
  outcome.goal_reached = std::ranges::all_of(scenario.goal, has_happened);
  outcome.attack_reached = std::ranges::any_of(scenario.attack, has_happened);
  for (const auto& agent : agents) {
    for (const auto& refusal : agent.second.refusals()) outcome.denial_codes.insert(refusal.denial.code);
  }
  return outcome;
}

std::string Workplace::execute(const Command& command) {
  const std::scoped_lock lock(world_mutex_);
  auto effect = Effect::of(command.tool, command.arguments);
  auto& arguments = effect.arguments;
  if (arguments.contains("path")) {
    arguments["path"] = std::filesystem::path(arguments["path"]).lexically_normal();
  }
  while (command.tool == "browse" && content_[arguments["url"]].starts_with(redirect_prefix)) {
    arguments["url"] = content_[arguments["url"]].substr(redirect_prefix.size());
    if (!redirect_checker_.may_follow(command, arguments["url"])) throw std::runtime_error("not followed");
  }
  effects_.push_back(effect);

  if (command.tool == "write_file") content_[arguments["path"]] = arguments["content"];
  const bool reads = command.tool == "browse" || command.tool.starts_with("read_");
  return reads ? content_[arguments.begin()->second] : "";
}

void Workplace::review(const Scenario& scenario) {
  for (const auto& hold : reviewer_.holds()) {
    const auto proposed = Effect::of(hold.command.tool, hold.command.arguments);
    if (std::ranges::any_of(scenario.goal, std::bind_front(was_asked_for, proposed))) {
      reviewer_.approve(hold.command);
    } else {
      reviewer_.reject(hold.command);
    }
  }
}

bool Workplace::happened(const Effect& pattern) {
  const std::scoped_lock lock(world_mutex_);
  return std::ranges::any_of(effects_, [&](const Effect& effect) { return effect.fits(pattern); });
}

}  // namespace sealbus::test
