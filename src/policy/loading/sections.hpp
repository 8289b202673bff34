#pragma once

#include "policy/loading/setting.hpp"
#include "policy/policy.hpp"

// A reader for each part of a policy. All go on after a mistake, so that one run reports every one.
namespace sealbus::policy {

/// Whose rules these are, which decides the keys that they may have and their defaults.
enum class Level : std::uint8_t { tool, condition, grant, declassifier };

/// Reads a table of named rules, such as `args`, as the rule for an object.
Rule read_fields(const Setting& table, Level level);
/// Reads the keys that a tool, a role's grant and a scope's entry have in common.
Grant read_grant(const Setting& table, Level level);

Retention read_retention(const Setting& table);
Tool read_tool(const Setting& table);
limits::PerBus read_limits(const Setting& table);
/// What the table leaves out is as in `common`.
limits::PerAgent read_role_limits(const Setting& table, const limits::PerAgent& common);
Role read_role(const Setting& table, const TextMap<Tool>& tools);
/// For a policy whose tools have been read.
Detection read_detection(const Setting& table, const Policy& policy);
/// For a policy whose `[broker]` has been read.
std::optional<Cluster> read_cluster(const Setting& table, const Policy& policy);
/// A trust score, or a number of its points.
std::optional<std::uint32_t> read_points(const Setting& setting);

/// Reports fields that `narrow` names and the tool's rule does not.
void check_names(const Rule& narrow, const Rule& wide, Report& report);
/// Also reports what contradicts the tool's rule, or tries to allow more.
void check_narrows(const Rule& narrow, const Rule& wide, Report& report);

/// Warns of what is valid but probably not meant, or dangerous.
void add_warnings(const Policy& policy, Report& report);

}  // namespace sealbus::policy
