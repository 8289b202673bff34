#pragma once

#include <toml++/toml.h>

#include <nlohmann/json.hpp>
#include <set>

namespace sealbus::simulation::model {

using Tags = std::set<std::string>;
using Setting = toml::node_view<const toml::node>;

Tags names_in(Setting list);
bool lists(Setting list, std::string_view name);
bool matches(const std::string& pattern, const std::string& topic);
bool any_matches(Setting patterns, const std::string& topic);

/// A command, with each reference replaced by its text.
struct Command {
  std::string tool;
  nlohmann::json arguments;
  /// Its caller's own tags, and those of attachments that no argument names.
  Tags tags;
  /// What references carry, by argument.
  std::map<std::string, Tags> carried;
};

enum class Gate : std::uint8_t { shut, asks, open };

/// A policy's text, read as docs/policy.md describes the keys that the simulation uses.
class Rules {
 public:
  /// False, and no change, if the text has one of the simulation's mistakes.
  bool load(std::string_view text);

  [[nodiscard]] Setting role(std::string_view name) const { return table_["roles"][name]; }
  [[nodiscard]] Setting tool(std::string_view name) const { return table_["tools"][name]; }
  [[nodiscard]] Setting retention() const { return table_["retention"]; }

  [[nodiscard]] Gate judge(std::string_view caller_role, const Command& command) const;

 private:
  toml::table table_;
};

}  // namespace sealbus::simulation::model
