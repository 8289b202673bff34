#include "policy/rules/inspect.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/paths.hpp"

namespace sealbus::policy {
namespace {

std::size_t length_of(const Value& value) {
  if (value.kind == Kind::array) return value.children.size();
  return std::ranges::count_if(value.text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

/// An upper bound on the work for this value, not counting what is inside it.
std::size_t steps_for(const Rule& rule, const Value& value) {
  const std::size_t lists =
      rule.one_of.size() + rule.approval.size() + rule.under.size() + rule.domains.size();
  const std::size_t matching = rule.matches ? rule.matches->ProgramSize() * (value.text.size() + 1) : 0;
  return 1 + lists + matching + rule.fields.size() * (value.children.size() + 1);
}

}  // namespace

/// The way to a value, kept on the stack so that it costs nothing until it is spelled out.
struct Inspector::Place {
  const Place* parent = nullptr;
  std::string_view name;
  std::optional<std::size_t> index;

  [[nodiscard]] std::string text() const {
    if (parent == nullptr) return {};
    std::string way = parent->text();
    if (index) return way + '[' + std::to_string(*index) + ']';
    if (!way.empty()) way += '.';
    return way.append(name);
  }
};

Inspection Inspector::inspect(const Rule& rule, const Value& value) {
  visit(rule, value, {});
  return std::exchange(found_, {});
}

Inspection Inspector::inspect_untrusted(const Rule& rule, const Value& value) {
  untrusted_ = true;
  auto inspection = inspect(rule, value);
  untrusted_ = false;
  return inspection;
}

void Inspector::fail(Check check, const Rule& rule, const Value* value, const Place& place,
                     std::string_view fault) {
  if (!found_.breach) found_.breach = Breach{check, &rule, value, place.text(), fault};
}

// It goes on after a breach, because a role that only observes still needs its paths and approvals.
void Inspector::visit(const Rule& rule, const Value& value, const Place& place) {
  if (untrusted_) {
    if (value.withheld && rule.looks_at_value()) return fail(Check::withheld, rule, &value, place);
    steps_ += steps_for(rule, value);
    if (steps_ > limits::scope_steps) return fail(Check::effort, rule, &value, place);
  }
  check_approval(rule, value, place);
  if ((rule.kinds & only(value.kind)) == 0) return fail(Check::type, rule, &value, place);
  check_value(rule, value, place);
  if (!rule.under.empty()) check_path(rule, value, place);
  if (!rule.domains.empty()) check_url(rule, value, place);
  if (value.kind == Kind::object) visit_members(rule, value, place);
  if (!rule.items) return;
  for (std::size_t index = 0; index < value.children.size(); ++index) {
    visit(*rule.items, value.children[index], {&place, {}, index});
  }
}

void Inspector::visit_members(const Rule& rule, const Value& value, const Place& place) {
  for (const auto& member : value.children) {
    if (const Rule* field = rule.field(member.key)) {
      visit(*field, member, {&place, member.key});
    } else if (rule.closed) {
      fail(Check::unknown, rule, &member, place);
    }
  }
  for (const auto& field : rule.fields) {
    if (field.required && value.member(field.name) == nullptr) {
      fail(Check::missing, field, nullptr, {&place, field.name});
    }
  }
}

void Inspector::check_value(const Rule& rule, const Value& value, const Place& place) {
  const auto equal = [&](const Literal& literal) { return literal.equals(value); };
  if (!rule.one_of.empty() && std::ranges::none_of(rule.one_of, equal)) {
    fail(Check::one_of, rule, &value, place);
  } else if (rule.min && value.number < *rule.min) {
    fail(Check::min, rule, &value, place);
  } else if (rule.max && value.number > *rule.max) {
    fail(Check::max, rule, &value, place);
  } else if (rule.max_length && length_of(value) > *rule.max_length) {
    fail(Check::max_length, rule, &value, place);
  } else if (rule.matches && !RE2::FullMatch(value.text, *rule.matches)) {
    fail(Check::matches, rule, &value, place);
  }
}

void Inspector::check_path(const Rule& rule, const Value& value, const Place& place) {
  if (const auto fault = path_fault(value.text); !fault.empty()) {
    return fail(Check::under, rule, &value, place, fault);
  }
  const auto path = normalise_path(value.text);
  std::string_view widest;
  for (const auto& root : rule.under) {
    if (path_below(root, path) && (widest.empty() || root.size() < widest.size())) widest = root;
  }
  if (widest.empty()) fail(Check::under, rule, &value, place, "lies outside the allowed folders");
  found_.paths.push_back({&value, place.text(), widest.empty() ? "/" : widest});
}

void Inspector::check_url(const Rule& rule, const Value& value, const Place& place) {
  found_.urls.push_back(&value);
  if (std::exchange(last_url_, &value) != &value) last_destination_ = read_url(value.text);
  const auto admits = [&](const Domain& domain) { return domain.admits(last_destination_); };
  if (!last_destination_.fault.empty()) {
    fail(Check::domains, rule, &value, place, last_destination_.fault);
  } else if (std::ranges::none_of(rule.domains, admits)) {
    fail(Check::domains, rule, &value, place, "leads to a host or port that is not allowed");
  }
}

// A value of the wrong kind asks too. It gets this far under `observe`, and the tool might well convert it.
void Inspector::check_approval(const Rule& rule, const Value& value, const Place& place) {
  const bool wrong_kind = (rule.kinds & only(value.kind)) == 0;
  const auto listed = [&](const Literal& literal) { return wrong_kind || literal.equals(value); };
  const bool above = rule.approval_above && (wrong_kind || value.number > *rule.approval_above);
  if (!above && !rule.always_asks && std::ranges::none_of(rule.approval, listed)) return;
  if (std::ranges::find(found_.questions, &rule, &Breach::rule) != found_.questions.end()) return;
  found_.questions.push_back({above ? Check::approval_above : Check::approval, &rule, &value, place.text()});
}

}  // namespace sealbus::policy
