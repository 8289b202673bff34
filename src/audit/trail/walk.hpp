#pragma once

#include <functional>

#include "audit/report.hpp"
#include "audit/trail/period.hpp"

namespace sealbus::audit::trail {

/// What a row of the trail is about. docs/audit.md describes each.
enum class RowKind : std::uint8_t { command, act, query, message, refusal, policy, epoch };

/// One message, refusal, loaded policy or new epoch. It points into the walk's memory.
struct Occurrence {
  Id id;
  Time time;
  /// The PolicyLoaded entry in force.
  Id policy;
  /// At most one is set, and with none it is the policy itself.
  const state::Logged* message = nullptr;
  const fb::Refused* refused = nullptr;
  const fb::EpochStarted* epoch = nullptr;

  [[nodiscard]] RowKind kind() const;
  [[nodiscard]] std::string_view agent() const;
  [[nodiscard]] state::Verdict verdict() const;
};

struct Walk {
  Period period;
  Id from = Id::none;
  Id to{UINT64_MAX};
  /// Also read the trees that hold nothing but allowed requests and results of agents.
  bool with_routine = false;
  /// Asked before each entry, and after each occurrence.
  std::function<bool()> has_enough = [] { return false; };

  /// Visits in the order of the log, whatever the clock did. Returns the id from which to go on.
  Id run(Archive& archive, const std::function<void(const Occurrence&)>& visit) const;
};

/// The id of the policy that was in force for an earlier entry.
Id policy_of(state::State& state, Id id);

/// Empty if it has been erased.
std::optional<state::Bodies> bodies_of(state::Log& log, const state::Logged& message);
/// The command that an approval, a rejection or a redirect is about.
std::optional<state::Logged> command_of(state::Log& log, const state::Logged& order);

}  // namespace sealbus::audit::trail
