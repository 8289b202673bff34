#pragma once

#include <set>

#include "audit/request.hpp"
#include "audit/trail/inputs.hpp"
#include "audit/trail/walk.hpp"

namespace sealbus::audit::trail {

/// Which occurrences a request asks for, apart from their times. Each kind of filter must agree, and any of
/// its values will do.
class Filter {
 public:
  /// Throws `invalid_input`.
  Filter(Archive& archive, const Request& request, Inputs& inputs);

  bool admits(const Occurrence& occurrence);
  /// Whether it leaves out all of this agent's own rows.
  [[nodiscard]] bool excludes(std::string_view agent) const {
    return !agents_.empty() && !agents_.contains(agent);
  }

 private:
  using Names = std::set<std::string, std::less<>>;

  bool has_agent(const Occurrence& occurrence);
  [[nodiscard]] bool has_key(const Occurrence& occurrence) const;
  [[nodiscard]] bool has_tool(const state::Logged& message) const;
  bool has_session(const state::Logged& message);
  bool has_source(const state::Logged& message);

  Archive& archive_;
  Inputs& inputs_;
  Names agents_;
  Names tools_;
  std::set<identity::KeyId> keys_;
  std::set<state::Verdict> verdicts_;
  Id session_ = Id::none;
  std::vector<fb::RecallOpenedT> sources_;
};

/// Empty unless it is a command whose arguments are still there and name one.
std::string resource_of(Archive& archive, const state::Logged& message);

}  // namespace sealbus::audit::trail
