#pragma once

#include <string>

#include "broker/bus_directory.hpp"
#include "cluster/member.hpp"
#include "identity/key_file.hpp"
#include "state/state.hpp"

// What only a broker in a cluster needs.
namespace sealbus::broker {

/// For a policy with `[cluster]`. Throws now what would otherwise show only at a takeover.
cluster::Seat take_seat(const policy::Policy& policy, const identity::KeyFile& key);

/// The text of the log's policy. Only a log that has none yet gets the node's file.
std::string policy_in_force(state::State& state, const BusDirectory& bus);

/// As JSON, for `status`.
std::string describe(const cluster::Leadership& leadership);
std::string metrics_of(const cluster::Leadership& leadership);
/// With a heartbeat, since a follower has no monitor.
std::string metrics_of(const cluster::Standing& standing);

}  // namespace sealbus::broker
