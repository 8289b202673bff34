#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.hpp"
#include "base/tags.hpp"
#include "base/text.hpp"
#include "policy/detection.hpp"
#include "policy/rules/rule.hpp"
#include "sealbus/message.hpp"

namespace sealbus::policy {

inline constexpr std::string_view default_listen = "tcp://127.0.0.1:7466";

template <typename Entry>
const Entry* find_in(const TextMap<Entry>& entries, std::string_view name) {
  const auto found = entries.find(name);
  return found == entries.end() ? nullptr : &found->second;
}

inline Tags common(const Tags& left, const Tags& right) { return left.without(left.without(right)); }

enum class Memory : std::uint8_t { agent, session, message };

struct Declassifier {
  Tags tags;
  Rule fields;
};

/// The topics whose messages a role sees before anyone else, and the tags that it may add to them.
struct Screening {
  std::vector<std::string> topics;
  Tags tags;
};

/// What one level, be it the tool, a role or a session, demands of a tool's commands.
struct Grant {
  /// Its place in the policy, such as "roles.analyst.tools.read_file".
  std::string key;
  std::uint32_t line = 0;
  Rule args;
  bool always_asks = false;
  /// Only in a scope.
  std::optional<std::uint32_t> max_calls;
};

/// An entry of `accepts_when`: tags that a command may have if its arguments also pass these rules.
struct Condition {
  std::string key;
  Tags tags;
  Rule args;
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
  bool hears_alerts = false;
  bool quarantine_on_incident = false;
  std::uint32_t quarantine_below_trust = 0;
  std::optional<Declassifier> declassify;
  Screening screen;
  limits::PerAgent limits;
  TextMap<Grant> tools;
};

struct Tool {
  std::string name;
  std::string description;
  Tags taints = {external_tag};
  Grant rules;
  Tags accepts;
  std::vector<Condition> accepts_when;
  Tags approval_tags;
  std::string store;
  std::string store_key;
  std::string source_arg;
  bool sensitive = false;
  bool egress = false;
  std::uint32_t min_trust = 0;
  bool idempotent = false;
  /// One session's calls all go to the same executor.
  bool sticky = false;
  Duration approval_ttl = std::chrono::hours(1);
};

/// What the broker may delete. By default, nothing.
struct Retention {
  std::optional<Duration> payloads;
  std::optional<Duration> lineage;
  std::optional<std::uint64_t> max_bytes;
  /// Whether a message may expire while a queue still waits for it.
  bool drops_backlog = false;

  [[nodiscard]] bool is_set() const { return payloads || lineage || max_bytes; }
};

/// A node reads this from its own file when it starts.
struct Cluster {
  /// A libpq connection string.
  std::string database;
  Duration lease = std::chrono::seconds(2);
  bool single_server = false;
};

struct Policy {
  std::string listen{default_listen};
  /// What agents dial, if that is not `listen`.
  std::vector<std::string> advertise;
  std::uint32_t max_deliveries = 5;
  std::optional<Cluster> cluster;
  Detection detection;
  limits::PerBus limits;
  Retention retention;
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
  /// Without it the scope leaves the role's tools as they are.
  std::optional<TextMap<Grant>> tools;

  [[nodiscard]] std::optional<std::uint32_t> max_calls(std::string_view tool) const;
};

}  // namespace sealbus::policy
