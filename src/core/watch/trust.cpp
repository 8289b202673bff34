#include "core/watch/trust.hpp"

#include "detect/trust.hpp"
#include "policy/permissions.hpp"

namespace sealbus::core {

std::uint32_t score_of(state::State& state, const policy::Policy& policy, std::string_view agent, Time now) {
  const auto* row = state.views.trust.find(agent);
  if (row == nullptr) return detect::full_score;
  const auto& latest = *row->entries.back();
  return detect::recovered(policy.detection.trust, latest.change->score, now - time_at(latest.time));
}

std::optional<Denial> check_trust(Court& court, const policy::Tool& tool, std::string_view agent) {
  if (tool.min_trust == 0) return std::nullopt;
  return policy::check_trust(tool, score_of(court.state, *court.policy, agent, court.now) / detect::point);
}

}  // namespace sealbus::core
