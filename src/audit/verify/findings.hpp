#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/chain.hpp"

namespace sealbus::audit {

/// What verifying a log found.
struct Findings {
  static constexpr std::size_t most_listed = 20;

  void add(std::string problem) {
    if (++problem_count <= most_listed) problems.push_back(std::move(problem));
  }

  /// Each is a sentence. The log is sound if there are none.
  std::vector<std::string> problems;
  std::size_t problem_count = 0;

  Id first_entry = Id::none;
  Id first_payload = Id::none;
  Id last_entry = Id::none;
  std::size_t entries = 0;
  std::size_t messages = 0;
  std::size_t signatures = 0;
  std::size_t certificates = 0;
  std::size_t checkpoints = 0;
  /// Payloads that match their digests, and those that the operator erased.
  std::size_t payloads = 0;
  std::size_t erased = 0;
  std::optional<state::Checkpoint> last_checkpoint;
};

}  // namespace sealbus::audit
