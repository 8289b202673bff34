#pragma once

#include <toml++/toml.h>

#include <functional>
#include <map>
#include <set>

#include "policy/rules/rule.hpp"

namespace sealbus::audit {

/// The table at `key`, made if need be.
toml::table& table_at(toml::table& parent, std::string_view key);

template <typename Texts>
toml::array array_of(const Texts& texts) {
  toml::array array;
  for (const auto& text : texts) array.push_back(text);
  return array;
}

/// A bounded summary of all the values that were seen in one place, from which a rule is drafted.
class Shape {
 public:
  /// At depth 0 the value is a command's arguments.
  void add(const arguments::Value& value, std::size_t depth = 0);

  /// Replaces the rule's limits with ones that pass what was seen. Its approvals and `accepts` stay.
  /// A grant or condition may name only the fields that the tool does, so it passes the tool's rule as
  /// `wide`.
  void draft(toml::table& rule, const toml::table* wide) const;
  /// Drafts the rule of each member, or of those `wanted`, and makes those optional that were ever left out.
  void draft_members(toml::table& rules, const toml::table* wide,
                     const std::function<bool(const std::string&)>& wanted = {}) const;

 private:
  void add_string(const arguments::Value& value);
  void add_path(std::string_view text);
  void add_url(std::string_view text);
  void add_members(const arguments::Value& value, std::size_t depth);
  void draft_choices(toml::table& rule, const toml::array& asks) const;
  void draft_string(toml::table& rule) const;
  void draft_number(toml::table& rule) const;

  std::size_t count_ = 0;
  policy::Kinds kinds_ = 0;
  std::size_t longest_ = 0;
  double min_ = std::numeric_limits<double>::max();
  double max_ = std::numeric_limits<double>::lowest();
  // Each of these is given up for good once a value does not fit it.
  std::optional<std::set<std::string>> choices_{std::in_place};
  std::optional<std::set<std::string>> folders_{std::in_place};
  std::optional<std::set<std::string>> domains_{std::in_place};
  bool knows_all_members_ = true;
  std::map<std::string, std::unique_ptr<Shape>> members_;
  std::unique_ptr<Shape> items_;
};

}  // namespace sealbus::audit
