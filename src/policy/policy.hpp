#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/tags.hpp"
#include "base/text.hpp"
#include "sealbus/message.hpp"

namespace sealbus::policy {

inline constexpr std::string_view default_listen = "tcp://127.0.0.1:7466";

enum class Memory : std::uint8_t { agent, session, message };

struct Declassifier {
  Tags tags;
};

struct Role {
  std::string name;
  Memory memory = Memory::agent;
  std::vector<Type> types = {Type::agent_result};
  std::vector<std::string> publish;
  std::vector<std::string> subscribe;
  std::vector<std::string> executes;
  std::vector<std::string> approves;
  Tags taints;
  Tags withhold;
  bool opens_sessions = false;
  bool requires_session = false;
  bool observe = false;
  std::optional<Declassifier> declassify;
};

struct Tool {
  std::string name;
  Tags taints = {external_tag};
  std::string store;
  bool idempotent = false;
  /// One session's calls all go to the same executor.
  bool sticky = false;
  Duration approval_ttl = std::chrono::hours(1);
};

struct Policy {
  std::string listen{default_listen};
  std::uint32_t max_deliveries = 5;
  TextMap<Role> roles;
  TextMap<Tool> tools;
  /// Every tag that the policy uses, and `external`.
  Tags tags;

  [[nodiscard]] const Role* role(std::string_view name) const;
  [[nodiscard]] const Tool* tool(std::string_view name) const;
};

/// What a session narrows. The broker counts against the budgets; the gate applies the rest.
struct Scope {
  std::optional<std::uint32_t> max_commands;
  std::optional<std::uint32_t> max_approvals;

  [[nodiscard]] std::optional<std::uint32_t> max_calls(std::string_view tool) const;
};

}  // namespace sealbus::policy
