#include "broker/node.hpp"

#include <re2/re2.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <climits>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "monitor/pulse.hpp"
#include "transport/listener.hpp"

namespace sealbus::broker {
namespace {

std::string without_listen(std::string_view policy_text) {
  static const RE2 own_lines(R"((?m)^\s*(broker\.)?listen\s*=.*$|\r)");
  std::string text(without_bom(policy_text));
  RE2::GlobalReplace(&text, own_lines, "");
  return text;
}

void write_role(monitor::Exposition& out, bool leads, std::int64_t epoch) {
  out.gauge("cluster_leader", "Whether this node leads its cluster.", leads ? 1 : 0);
  out.gauge("cluster_epoch", "How often a node has taken the lead.", epoch);
}

}  // namespace

cluster::Seat take_seat(const policy::Policy& policy, const identity::KeyFile& key) {
  // A follower does not listen, so that clients move on at once.
  const transport::Listener trial(key.key, policy.listen,
                                  [](const identity::Bytes32&) { return std::nullopt; });
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  return cluster::Seat::take(policy.cluster.value(), identity::to_hex(key.bus.id),
                             printable(fmt::format("{} at {}", host.data(), policy.listen)));
}

std::string policy_in_force(state::State& state, const BusDirectory& bus) {
  const auto* last = state.views.policy.find();
  if (last == nullptr) return bus.read_policy();
  const auto entry = state.log.entry(Id{last->id}).value();
  std::string text(wire::view(entry.root<fb::Entry>().event_as_PolicyLoaded()->text()));
  if (std::filesystem::exists(bus.policy_file()) &&
      without_listen(bus.read_policy()) != without_listen(text)) {
    spdlog::warn(
        "sealbus.toml differs from the cluster's policy, which stays in force. To use the file, run `sealbus "
        "policy reload`.");
  }
  return text;
}

std::string describe(const cluster::Leadership& leadership) {
  auto followers = nlohmann::json::array();
  for (const auto& follower : leadership.followers())
    followers.push_back({{"name", follower.name}, {"lag_rows", follower.lag}});
  return nlohmann::json{
      {"leader", leadership.name()}, {"epoch", leadership.epoch()}, {"followers", followers}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string metrics_of(const cluster::Leadership& leadership) {
  monitor::Exposition out;
  write_role(out, true, leadership.epoch());
  return out.take();
}

std::string metrics_of(const cluster::Standing& standing) {
  monitor::Exposition out;
  monitor::write_heartbeat(out);
  write_role(out, false, standing.epoch);
  out.gauge("cluster_ready", "Whether this follower could take over.", standing.is_ready ? 1 : 0);
  out.gauge("cluster_lag_rows", "Rows of the shared log that it had yet to apply.", standing.lag);
  return out.take();
}

}  // namespace sealbus::broker
