#pragma once

#include <optional>
#include <string>

#include "broker/bus_directory.hpp"
#include "identity/key_file.hpp"
#include "policy/policy.hpp"

namespace sealbus::admin {

using broker::BusDirectory;

/// What key files should say of a broker that is bound to `bound`.
std::vector<std::string> addresses_for(const policy::Policy& policy, const std::string& bound);

/// Makes a new bus: the operator's and the broker's keys, and the public card. `policy_text` becomes its
/// sealbus.toml unless there is one already. Throws `already_exists` rather than touch existing keys.
identity::BusCard create_bus(const BusDirectory& bus, const std::string& policy_text);

/// Makes a key on an agent's own host from the bus's public card, and writes it to `path`.
identity::PublicKey create_key(const identity::BusCard& card, const std::string& name,
                               const std::filesystem::path& path);

/// Notes the `listen` that a broker starts with, which no reload can change.
void record_listen(const BusDirectory& bus, std::string_view listen);
std::optional<std::string> recorded_listen(const BusDirectory& bus);

}  // namespace sealbus::admin
