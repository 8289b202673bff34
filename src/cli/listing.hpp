#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string_view>

namespace sealbus::cli {

/// Null, or text with nothing in it.
bool is_blank(const nlohmann::json& value);

/// Prints an array from the broker: each object on a line with --json, else a table of these fields.
void print_listing(const nlohmann::json& objects, std::initializer_list<const char*> fields,
                   std::string_view if_empty);

}  // namespace sealbus::cli
