#include "core/watch/violations.hpp"

#include <fmt/format.h>

#include "core/quarantine.hpp"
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

/// Only where the role asks for it, because whoever can mislead the agent can then also stop it.
void contain(Context& context, const fb::AlertRaisedT& violation, Id alert) {
  const auto* role = context.role_of(violation.agent);
  if (role == nullptr || state::is_quarantined(context.state, violation.agent)) return;
  const auto stop = [&](Id cause, std::string_view key) {
    quarantine(context, violation.agent,
               fmt::format("Alert {}, under roles.{}.{}", raw(cause), role->name, key),
               Decided::automatically);
  };
  if (role->quarantine_on_incident && violation.kind != fb::AlertKind::crossing) {
    return stop(alert, "quarantine_on_incident");
  }
  const auto trust = score_of(context.state, *context.policy, violation.agent, context.now) / detect::point;
  if (trust >= role->quarantine_below_trust) return;
  stop(raise_alert(context, {.kind = fb::AlertKind::low_trust,
                             .agent = violation.agent,
                             .messages = violation.messages,
                             .measures = {{fb::Metric::trust, trust, role->quarantine_below_trust}}}),
       "quarantine_below_trust");
}

}  // namespace

Id report_violation(Context& context, const fb::AlertRaisedT& violation) {
  const Id alert = raise_alert(context, violation);
  if (!context.policy->detection.enabled) return alert;
  lower_trust(context, violation);
  contain(context, violation, alert);
  return alert;
}

}  // namespace sealbus::core
