#include "detect/detector.hpp"

#include "detect/signals.hpp"
#include "detect/surge.hpp"

namespace sealbus::detect {
namespace {

constexpr char agent_mark = 'a';
constexpr char role_mark = 'r';

/// Tools that the policy lacks all count as one. The key is saved, so std::hash will not do.
std::uint64_t key_of(const policy::Tool* tool) {
  if (tool == nullptr) return 0;
  std::uint64_t key = 0;
  for (const char letter : tool->name) key = key * 131 + static_cast<unsigned char>(letter);
  return key;
}

Writer marked(char mark, const Writer& write) {
  return [mark, &write](std::string_view name, const std::string& profile) {
    write(mark + std::string(name), profile);
  };
}

}  // namespace

AgentProfile& Detector::active(const Act& act) {
  auto& agent = agents_.edit(act.agent, act.time);
  begin_activity(agent, act);
  return agent;
}

void Detector::keep(Finding finding) {
  if (finding) findings_.push_back(std::move(*finding));
}

void Detector::signal(const Act& act, Signal signal, const std::optional<Sign>& sign) {
  if (!sign) return;
  auto& role = roles_.edit(act.role, act.time);
  for (auto& finding : note_signal(agents_.edit(act.agent, act.time), role, act, signal, *sign)) {
    keep(std::move(finding));
  }
}

void Detector::note_call(const Act& act, const Call& call) {
  auto& agent = active(act);
  agent.calls.add(act.minute(), 1);
  agent.tools.touch(key_of(call.tool)).minute = act.minute();
  if (call.resource != 0) {
    agent.resources.add(act.minute(), call.resource);
    signal(act, Signal::new_resource, use_resource(agent, act, call.resource));
  }
  if (call.tool != nullptr && call.tool->sensitive) {
    if (!call.is_denied && !call.tool->taints.intersects(act.rules.secret_tags))
      agent.read_secret = act.minute();
    auto spread = call.resource != 0 ? spread_.ask(agent, act, call.resource) : std::nullopt;
    if (spread) spread->tool = call.tool->name;
    keep(std::move(spread));
  }
  if (call.session != Id::none) count_in_session(agent, act, call.session);
  keep(find_surge(agent, act));
}

void Detector::count_in_session(AgentProfile& agent, const Act& act, Id session) {
  auto& sizes = roles_.edit(act.role, act.time).session_sizes;
  auto& tally = agent.sessions.touch(raw(session));
  tally.count = saturating_sum(tally.count, 1);
  sizes.grew_to(tally.count);
  if (tally.count < act.rules.session_commands || tally.minute == act.minute()) return;
  const auto usual = sizes.usual_limit();
  if (!usual || tally.count <= act.rules.session_factor * *usual) return;

  tally.minute = act.minute();
  auto alert = act.alert(fb::AlertKind::long_session);
  alert.session = raw(session);
  alert.measures.emplace_back(fb::Metric::commands, tally.count, *usual);
  keep(std::move(alert));
}

void Detector::note_result(const Act& act, const policy::Tool& tool, Duration took) {
  signal(act, Signal::slower_calls, time_call(agents_.edit(act.agent, act.time), act, key_of(&tool), took));
}

void Detector::note_messages(const Act& act, std::uint64_t topic, std::uint32_t count) {
  auto& agent = active(act);
  agent.messages.add(act.minute(), count);
  if (topic != 0) signal(act, Signal::faster_topic, use_topic(agent, act, topic, count));
  keep(find_surge(agent, act));
}

void Detector::note_denial(const Act& act) {
  auto& agent = active(act);
  agent.denied = act.minute();
  agent.denial = act.message;
  keep(find_surge(agent, act));
}

void Detector::note_handover(const Act& act, std::string_view sender) {
  const auto* upstream = sender != act.agent ? agents_.find(sender) : nullptr;
  if (upstream == nullptr || !is_within(upstream->denied, act.minute(), minutes_in(act.rules.signal_window)))
    return;
  signal(act, Signal::denial_upstream, Sign{.seen = 1});
}

bool Detector::knows_secret(const Act& act) const {
  const auto* agent = agents_.find(act.agent);
  return agent != nullptr && is_within(agent->read_secret, act.minute(), an_hour);
}

bool Detector::save_due(Time now, const Writer& write) {
  const bool has_more = agents_.save_due(now, marked(agent_mark, write));
  return roles_.save_due(now, marked(role_mark, write)) || has_more;
}

void Detector::save_all(const Writer& write) {
  agents_.save_all(marked(agent_mark, write));
  roles_.save_all(marked(role_mark, write));
}

void Detector::restore(std::string_view name, const std::string& profile) {
  if (name.starts_with(role_mark)) roles_.restore(name.substr(1), profile);
  if (name.starts_with(agent_mark)) spread_.restore(name.substr(1), agents_.restore(name.substr(1), profile));
}

}  // namespace sealbus::detect
