#pragma once

#include "detect/act.hpp"
#include "detect/profile.hpp"
#include "detect/shelf.hpp"
#include "detect/spread.hpp"
#include "policy/policy.hpp"

namespace sealbus::detect {

/// A command, whatever its verdict. What an agent chose is given as a digest.
struct Call {
  /// Null if the policy has no such tool.
  const policy::Tool* tool = nullptr;
  /// Zero if it names none.
  std::uint64_t resource = 0;
  Id session = Id::none;
  bool is_denied = false;
};

/// Learns what agents and roles usually do, and finds what is unusual. It has no clock or storage, and the
/// same acts always give the same findings.
class Detector {
 public:
  void note_call(const Act& act, const Call& call);
  /// The act is the caller's, and its message the command.
  void note_result(const Act& act, const policy::Tool& tool, Duration took);
  /// `topic` is a digest, or zero for replies.
  void note_messages(const Act& act, std::uint64_t topic, std::uint32_t count);
  void note_denial(const Act& act);
  /// The act's agent was handed its message, which `sender` wrote.
  void note_handover(const Act& act, std::string_view sender);

  /// Whether the agent has within the hour called a sensitive tool whose results no secret tag marks.
  [[nodiscard]] bool knows_secret(const Act& act) const;
  std::vector<fb::AlertRaisedT> take_findings() { return std::exchange(findings_, {}); }

  /// Profiles are saved under "a" and an agent's name, or "r" and a role's. True if more are due.
  bool save_due(Time now, const Writer& write);
  void save_all(const Writer& write);
  void restore(std::string_view name, const std::string& profile);

 private:
  AgentProfile& active(const Act& act);
  void count_in_session(AgentProfile& agent, const Act& act, Id session);
  void signal(const Act& act, Signal signal, const std::optional<Sign>& sign);
  void keep(Finding finding);

  Shelf<AgentProfile> agents_;
  Shelf<RoleProfile> roles_;
  Spread spread_;
  std::vector<fb::AlertRaisedT> findings_;
};

}  // namespace sealbus::detect
