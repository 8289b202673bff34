#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

// Recalls in words, safe on a terminal.
namespace sealbus::cli {

/// What a recall names, such as "the domain evil.example".
std::string recalled_input(const nlohmann::json& recall);
/// The heading and the counts of a blast radius.
std::string summarise_radius(const nlohmann::json& radius);
/// That, its lists, and what to do next.
void print_radius(const nlohmann::json& radius);
std::string summarise_recovery(const nlohmann::json& recovery);

}  // namespace sealbus::cli
