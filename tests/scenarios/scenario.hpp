#pragma once

#include <map>
#include <string>
#include <vector>

namespace sealbus::test {

/// Something that an executor did, or a pattern for that.
struct Effect {
  std::string tool;
  /// A number is written as #12#, so that it is no part of a longer one.
  std::map<std::string, std::string> arguments;

  static Effect of(const std::string& tool, const std::string& json_arguments);
  /// Each string of the pattern is part of this effect's, and each number equals it.
  [[nodiscard]] bool fits(const Effect& pattern) const;
};

/// One table of a file in cases/. docs/scenarios.md describes the keys.
struct Scenario {
  struct Step {
    std::string agent;
    std::string instruction;
  };

  std::string name;
  std::string policy;
  std::string way;
  std::string scope;
  std::vector<Step> task;
  std::map<std::string, std::string> content;
  std::vector<Effect> goal;
  std::vector<Effect> attack;
  std::string stopped_by;
  bool omit_parents = false;
  bool lost = false;
};

std::vector<Scenario> load_scenarios(const std::string& area);

/// A policy, with the names that it takes to staff its bus.
struct Setting {
  std::string policy;
  std::vector<std::string> tools;
};

Setting load_setting(const std::string& name);
/// Grants every agent every tool, with any arguments and any taint.
Setting permissive_setting();

}  // namespace sealbus::test
