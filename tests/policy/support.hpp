#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/limits.hpp"
#include "policy/gate.hpp"
#include "policy/load.hpp"

namespace sealbus::policy::testing {

inline std::string research_toml() {
  return read_file(SEALBUS_SOURCE_DIR "/examples/research.toml", limits::policy_bytes);
}

inline std::shared_ptr<const Policy> loaded(std::string_view toml) {
  return load_policy(toml, "test.toml").or_throw();
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A command with all that the broker would know about it.
struct Attempt {
  std::string role;
  std::string tool;
  std::string arguments;
  Tags taint;
  std::vector<Attachment> attachments;
  /// Carried through parents.
  Tags inherited;
  std::vector<std::string> scopes;

  template <typename Judge>
  auto with_call(const Policy& policy, Judge judge) const {
    Tags carried = inherited;
    for (const auto& attachment : attachments) carried.add_all(attachment.carried);
    std::vector<std::shared_ptr<const Scope>> owned;
    std::vector<const Scope*> chain;
    chain.reserve(scopes.size());
    for (const auto& scope : scopes) chain.push_back(owned.emplace_back(load_scope(scope).or_throw()).get());
    return judge(Call{policy.roles.at(role), tool, arguments, taint, carried, attachments, chain});
  }

  [[nodiscard]] Decision under(const Policy& policy) const {
    return with_call(policy, [&](const Call& call) { return decide(policy, call); });
  }
};

/// "allowed", "held", a denial's code, or "observed" and the code.
inline std::string verdict(const Decision& decision) {
  if (decision.outcome == Outcome::allowed) return "allowed";
  if (decision.outcome == Outcome::held) return "held";
  return (decision.outcome == Outcome::observed ? "observed " : "") + decision.why.code;
}

struct Expectation {
  Attempt attempt;
  std::string verdict;
  /// Not compared if empty.
  std::string rule;
};

inline void expect(const Policy& policy, const std::vector<Expectation>& cases) {
  for (const auto& expected : cases) {
    const Decision decision = expected.attempt.under(policy);
    INFO(expected.attempt.tool, " ", printable(expected.attempt.arguments.substr(0, 200)), ": ",
         decision.why.reason);
    CHECK(verdict(decision) == expected.verdict);
    if (!expected.rule.empty()) CHECK(decision.why.rule == expected.rule);
    CHECK_FALSE(decision.why.reason.empty());
    CHECK_FALSE(decision.why.rule.empty());
    CHECK(decision.why.remedy.empty() == (decision.outcome == Outcome::allowed));
  }
}

/// A policy in which role r may call tool t, whose one argument v has this rule.
inline std::shared_ptr<const Policy> one_rule(const std::string& rule) {
  return loaded("roles.r.tools.t = {}\ntools.t.args.v = " + rule);
}

inline Attempt passing(const std::string& json_value) { return {"r", "t", "{\"v\":" + json_value + "}"}; }

}  // namespace sealbus::policy::testing
