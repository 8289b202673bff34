#include "monitor/monitor.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/names.hpp"
#include "core/control.hpp"

namespace sealbus::monitor {
namespace {

using nlohmann::json;
using state::Verdict;

constexpr std::size_t beats_per_ration = 10;

double seconds_of(Time time) { return std::chrono::duration<double>(time.time_since_epoch()).count(); }

}  // namespace

Monitor::Monitor(state::State& state, const core::Core& core, std::filesystem::path data, PulseWriter& pulse,
                 std::string more_metrics)
    : state_(state),
      core_(core),
      data_(std::move(data)),
      started_(wall_clock()),
      pulse_(pulse),
      more_metrics_(std::move(more_metrics)) {
  pulse_.publish(metrics());
  state_.observer = this;
}

Monitor::~Monitor() {
  state_.observer = nullptr;
  renew_rations();
}

void Monitor::beat() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_beat_) return;
  next_beat_ = now + pulse_interval;
  pulse_.publish(metrics());
  if (++beats_ % beats_per_ration == 0) renew_rations();
  if (std::exchange(was_disk_full_, core_.is_disk_full()) == core_.is_disk_full()) return;
  if (was_disk_full_) {
    log_.write(Level::err, "disk_full", "The disk is nearly full: new messages are refused", json::object());
  } else {
    log_.write(Level::info, "disk_freed", "The disk has room again", json::object());
  }
}

void Monitor::renew_rations() {
  if (const auto count = denials_.renew() + lifecycle_.renew(); count > 0) {
    log_.write(Level::warn, "suppressed",
               fmt::format("Left out {} lines; `sealbus audit list` has them", count), {{"count", count}});
  }
}

void Monitor::saw(const state::Tree& tree) {
  counters_.count(tree, *core_.policy());
  const auto is_allowed = [](const state::Ruling& ruling) { return ruling.verdict == Verdict::allowed; };
  if (tree.size() > 1 && std::ranges::all_of(tree.rulings(), is_allowed)) return;
  for (state::Leaf leaf = 0; leaf < tree.size(); ++leaf) log_message(tree, leaf);
}

// A denial's wording, topics and unknown names can hold what an agent chose, so none of them is logged.
void Monitor::log_message(const state::Tree& tree, state::Leaf leaf) {
  const auto header = tree.header(leaf);
  const auto& ruling = tree.ruling(leaf);
  const auto& agent = tree.seal().sender;
  const Id id = tree.id() + leaf;
  if (ruling.verdict == Verdict::denied || ruling.verdict == Verdict::observed) {
    if (!denials_.allows(agent)) return;
    json fields{{"type", to_string(header.type())}, {"verdict", fb::EnumNameVerdict(ruling.verdict)}};
    if (header.type() == Type::system_command && core_.policy()->tool(header.subject()) != nullptr)
      fields["tool"] = header.subject();
    if (!header.traceparent().empty()) fields["traceparent"] = header.traceparent();
    log_denial(id, agent, ruling.why, std::move(fields));
  } else if (header.type() == Type::control && core::find_verb(header.subject()).for_operator &&
             core::find_verb(header.subject()).change != nullptr && lifecycle_.allows(agent)) {
    log_.write(Level::info, "act",
               fmt::format("{}: {} did {}", raw(id), agent == operator_name ? "the operator" : agent,
                           header.subject()),
               {{"id", to_string(id)}, {"verb", header.subject()}, {"operator", agent}});
  }
}

void Monitor::saw(Id id, const fb::EventUnion& event) {
  counters_.count(event);
  if (const auto* refused = event.AsRefused(); refused != nullptr && denials_.allows(refused->agent)) {
    log_denial(id, refused->agent, {.code = refused->denial->code, .rule = refused->denial->rule},
               {{"type", "refusal"}, {"verdict", "denied"}});
  }
}

void Monitor::log_denial(Id id, const std::string& agent, const Denial& denial, json fields) {
  const auto message = fmt::format("{}: {} {} {} ({})", raw(id), fields.value("verdict", ""), agent,
                                   fields.value("tool", fields.value("type", "")), denial.code);
  fields.update({{"id", to_string(id)}, {"agent", agent}, {"code", denial.code}});
  // A scope's rules are named by whoever opened the session.
  if (denial.rule.starts_with("tools.") || denial.rule.starts_with("roles.")) fields["rule"] = denial.rule;
  log_.write(Level::warn, "denial", message, std::move(fields));
}

std::string Monitor::metrics() {
  std::size_t subscriptions = 0;
  std::size_t executors = 0;
  for (const auto& [id, feed] : core_.switchboard().feeds()) {
    if (feed.link != nullptr) ++(feed.tool.empty() ? subscriptions : executors);
  }
  const auto held = core_.dispatcher().held().size();
  const auto observes = [](const auto& role) { return role.second.observe; };
  std::error_code unknown;

  Exposition out;
  write_heartbeat(out);
  out.gauge("start_time_seconds", "When the broker started.", seconds_of(started_));
  out.gauge("disk_full", "Whether new messages are refused for lack of room.", core_.is_disk_full() ? 1 : 0);
  out.gauge("disk_free_bytes", "Room on the data's disk.", std::filesystem::space(data_, unknown).available);
  out.gauge("connections", "Connected clients.", core_.switchboard().links().size());
  out.gauge("subscriptions", "Subscriptions of connected clients.", subscriptions);
  out.gauge("executors", "Claims of connected clients on tools.", executors);
  out.gauge("commands_held", "Commands that wait for approval.", held);
  out.gauge("commands_queued", "Commands that wait for an executor.", core_.dispatcher().waiting() - held);
  out.gauge("observing_roles", "Roles whose rules are not enforced.",
            std::ranges::count_if(core_.policy()->roles, observes));
  out.gauge("policy_version", "The id of the policy in force.", state_.views.policy.find()->id);
  counters_.write(out);
  return out.take() + more_metrics_;
}

}  // namespace sealbus::monitor
