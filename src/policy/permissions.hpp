#pragma once

#include <optional>
#include <string_view>

#include "base/codes.hpp"
#include "policy/policy.hpp"

// What a role may say and hear. Each check returns nothing if it passes.
namespace sealbus::policy {

std::optional<Denial> check_type(const Role& role, Type type);
/// No grant, however wide, reaches the broker's reserved topics.
std::optional<Denial> check_publish(const Role& role, std::string_view topic);
/// One of the role's patterns must cover `pattern`. An approver may also subscribe under sealbus.holds.
std::optional<Denial> check_subscribe(const Role& role, std::string_view pattern);
std::optional<Denial> check_execute(const Role& role, std::string_view tool);
std::optional<Denial> check_approve(const Role& role, std::string_view tool);
std::optional<Denial> check_trust(const Tool& tool, std::uint32_t trust);
/// `pattern` must be one of the role's `screen.topics`, letter for letter.
std::optional<Denial> check_screen(const Role& role, std::string_view pattern);

/// Whether the role declassifies what it publishes on this topic: a literal one in its `publish`.
bool declassifies(const Role& role, std::string_view topic);
/// `not_closed` unless the payload is canonical JSON with exactly the declassifier's closed fields.
std::optional<Denial> check_closed(const Role& role, std::string_view payload);

}  // namespace sealbus::policy
