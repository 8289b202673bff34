#pragma once

#include <nlohmann/json.hpp>

#include "sealbus/client.hpp"

namespace sealbus::mcp {

/// What the policy lets this agent do, as the broker's `role` verb tells it.
struct Role {
  std::string name;
  std::string memory;
  std::vector<std::string> publish;
  std::vector<std::string> subscribe;
  std::vector<std::string> executes;
  bool opens_sessions = false;
  bool requires_session = false;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Role, name, memory, publish, subscribe, executes, opens_sessions,
                                 requires_session)

  static Role of(Client& client) { return nlohmann::json::parse(client.control("role")); }
};

}  // namespace sealbus::mcp
