#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "policy/policy.hpp"
#include "state/state.hpp"

namespace sealbus::audit {

/// What a report can see: a snapshot of the broker's state, which no other thread uses.
struct Archive {
  state::State& state;
  const policy::Policy& policy;
  Time now;
  /// A folder that a report may create for itself, and must remove.
  std::filesystem::path scratch;
  /// The broker is shutting down.
  std::stop_token stop;

  struct Retry {
    std::string arguments;
    Duration for_up_to;
  };
  /// Set by a report that has nothing to say yet, and would rather run again on later snapshots.
  std::optional<Retry> retry;

  /// Long reports call this as they go. Throws `closed` once they should give up.
  void check_stop() const;
};

/// Answers an operator's read-only verb, JSON in and out. Throws an Error, also for an unknown verb.
std::string report(Archive& archive, std::string_view verb, std::string_view arguments);

}  // namespace sealbus::audit
