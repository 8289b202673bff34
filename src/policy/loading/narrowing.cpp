#include <fmt/format.h>

#include "base/paths.hpp"
#include "policy/loading/sections.hpp"
#include "policy/rules/inspect.hpp"

namespace sealbus::policy {
namespace {

/// Calls `visit` with each of the narrow rules and the tool's rule for the same value.
template <typename Visit>
void pair_rules(const Rule& narrow, const Rule& wide, Report& report, Visit visit) {
  visit(narrow, wide);
  if (narrow.items) pair_rules(*narrow.items, wide.items ? *wide.items : Rule{}, report, visit);
  for (const auto& field : narrow.fields) {
    if (const Rule* same = wide.field(field.name)) {
      pair_rules(field, *same, report, visit);
    } else if (!report.untrusted || !report.failed()) {
      report.error(
          field.line, field.key + " is not an argument or field of the tool.",
          "Narrow only what the tool names. " + suggest(field.name, names_of(wide.fields, &Rule::name)));
    }
  }
}

/// The first of the narrow rule's keys that lists something which the tool's rule does not allow.
std::string_view wider_key(const Rule& narrow, const Rule& wide) {
  const auto all_within = [](const auto& entries, const auto& bounds, auto within) {
    return bounds.empty() || std::ranges::all_of(entries, [&](const auto& entry) {
             return std::ranges::any_of(bounds, [&](const auto& bound) { return within(bound, entry); });
           });
  };
  const auto passes = [&](const Literal& literal) {
    return !Inspector().inspect(wide, literal.value()).breach;
  };
  if (!all_within(narrow.under, wide.under,
                  [](auto& root, auto& path) { return !!path_below(root, path); })) {
    return "under";
  }
  if (!all_within(narrow.domains, wide.domains, std::mem_fn(&Domain::covers))) return "domains";
  if (!std::ranges::all_of(narrow.one_of, passes)) return "one_of";
  if (!std::ranges::all_of(narrow.approval, passes)) return "approval";
  if (narrow.min && wide.min && *narrow.min < *wide.min) return "min";
  if (narrow.max && wide.max && *narrow.max > *wide.max) return "max";
  if (narrow.max_length && wide.max_length && *narrow.max_length > *wide.max_length) return "max_length";
  if (narrow.accepts && !wide.accepts.value_or(Tags{}).includes(*narrow.accepts)) return "accepts";
  return {};
}

bool contradicts(const Rule& narrow, const Rule& wide) {
  const auto crossed = [](const Rule& low, const Rule& high) {
    return low.min && high.max && *low.min > *high.max;
  };
  const bool both_usable = narrow.kinds != 0 && wide.kinds != 0;
  return (both_usable && (narrow.kinds & wide.kinds) == 0) || crossed(narrow, wide) || crossed(wide, narrow);
}

}  // namespace

void check_names(const Rule& narrow, const Rule& wide, Report& report) {
  pair_rules(narrow, wide, report, [](const Rule&, const Rule&) {});
}

void check_narrows(const Rule& narrow, const Rule& wide, Report& report) {
  pair_rules(narrow, wide, report, [&](const Rule& inner, const Rule& outer) {
    if (contradicts(inner, outer)) {
      report.error(inner.line, fmt::format("No value can satisfy both {} and {}.", inner.key, outer.key),
                   "Make their types and ranges overlap.");
    } else if (const auto key = wider_key(inner, outer); !key.empty()) {
      report.warn(inner.line, fmt::format("{}.{} goes beyond what the tool allows.", inner.key, key),
                  "This level can only narrow the tool's rule. Widen that rule, or keep within it.");
    }
  });
}

}  // namespace sealbus::policy
