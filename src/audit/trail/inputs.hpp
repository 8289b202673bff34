#pragma once

#include <map>
#include <vector>

#include "state/state.hpp"

namespace sealbus::audit::trail {

/// A message at which some of a later one's tags entered the bus.
struct Input {
  Id id;
  std::string sender;
  std::string source;
  std::vector<std::string> tags;
};

/// Finds what messages stem from. Most of an agent's lead back the same way, so it remembers the ways.
class Inputs {
 public:
  explicit Inputs(state::Log& log) : log_(log) {}

  /// One for each place where a tag entered, and each parent or attachment that has a source of its own.
  std::vector<Input> of(const state::Logged& message);

 private:
  const Input& entry_point(Id from, const std::string& tag);

  state::Log& log_;
  std::map<std::pair<Id, std::string>, Input> known_;
};

}  // namespace sealbus::audit::trail
