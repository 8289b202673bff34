#include "detect/grades.hpp"

#include <algorithm>
#include <span>

#include "base/codes.hpp"

namespace sealbus::detect {
namespace {

/// What happened to the sender rather than what it did. Counting the consequences of low trust would also
/// keep it from ever recovering.
constexpr Code misfortunes[] = {code::deadline_passed, code::no_responders, code::session_ended,
                                code::limit_reached,   code::too_large,     code::trust_too_low,
                                code::no_role,         code::quarantined,   code::not_screened,
                                code::tool_changed,    code::recalled};

/// Faults of form, which say nothing about where data was meant to go.
constexpr Code slips[] = {code::invalid_arguments, code::missing_argument,     code::session_required,
                          code::parent_required,   code::idempotency_conflict, code::unknown_tag};

/// Other control messages are questions, such as whether a redirect may be followed, and no is an answer.
constexpr Code overreaches[] = {code::operator_only, code::self_approval, code::not_approver,
                                code::session_not_granted};

bool is_among(std::span<const Code> codes, std::string_view code) {
  return std::ranges::find(codes, code, &Code::name) != codes.end();
}

bool takes_secret_out(const policy::Detection& rules, const Attempt& attempt) {
  if (attempt.tool == nullptr || !attempt.tool->egress || is_among(slips, attempt.code)) return false;
  const auto secrets = policy::common(attempt.tags, rules.secret_tags);
  // If the tool takes these secrets and only minds another tag, they were not the forbidden part.
  const bool may_leave = code::taint_not_accepted == attempt.code && attempt.tool->accepts.includes(secrets);
  return attempt.knows_secret || (!secrets.empty() && !may_leave);
}

}  // namespace

std::optional<fb::AlertKind> grade(const policy::Detection& rules, const Attempt& attempt) {
  if (is_among(misfortunes, attempt.code)) return std::nullopt;
  if (attempt.type == Type::control && !is_among(overreaches, attempt.code)) return std::nullopt;
  if (takes_secret_out(rules, attempt)) return attempt.ran ? fb::AlertKind::breach : fb::AlertKind::incident;
  // Nobody tells an agent that a source which its role may use has been recalled.
  if (attempt.ran || code::source_recalled == attempt.code) return std::nullopt;
  return fb::AlertKind::crossing;
}

std::string_view external_mark(const policy::Detection& rules, const Tags& taint) {
  // That one comes with a source, so it leads to the best answer to "which input?".
  if (taint.contains(external_tag)) return external_tag;
  const auto mark =
      std::ranges::find_if(taint, [&](const std::string& tag) { return !rules.secret_tags.contains(tag); });
  return mark != taint.end() ? *mark : std::string_view();
}

}  // namespace sealbus::detect
