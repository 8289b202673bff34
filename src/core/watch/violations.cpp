#include "core/watch/violations.hpp"

#include "core/watch/alerts.hpp"
#include "core/watch/trust.hpp"
#include "detect/trust.hpp"

namespace sealbus::core {
namespace {

void lower_trust(Context& context, const fb::AlertRaisedT& violation) {
  const auto before = score_of(context.state, *context.policy, violation.agent, context.now);
  const auto after = detect::lowered(context.policy->detection.trust, before, violation.kind, violation.count,
                                     code::taint_not_accepted == violation.code);
  if (after == before) return;
  context.record(fb::TrustChangedT{.agent = violation.agent,
                                   .score = after,
                                   .lost = before - after,
                                   .grade = violation.kind,
                                   .count = violation.count,
                                   .message = violation.messages.front()});
}

}  // namespace

Id report_violation(Context& context, fb::AlertRaisedT violation) {
  if (context.policy->detection.enabled) lower_trust(context, violation);
  return raise_alert(context, std::move(violation));
}

Id report_breach(Context& context, const state::Logged& command, Id input) {
  return report_violation(context, {.kind = fb::AlertKind::breach,
                                    .agent = command.sender(),
                                    .tool = std::string(command.header().subject()),
                                    .stem = fb::Stem::external,
                                    .input = raw(input),
                                    .messages = {raw(command.id())}});
}

}  // namespace sealbus::core
