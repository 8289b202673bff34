#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

// A trace's JSON as phrases. All that these return is printable, on one line.
namespace sealbus::audit {

using nlohmann::json;

/// Empty if it is missing.
std::string text_of(const json& object, const char* key);
/// Such as "a, b and 3 more".
std::string list_of(const json& object, const char* key);
std::string counted(std::size_t count, std::string_view noun);

/// Whether the later message itself names the earlier.
bool is_declared(const json& edge);

/// Such as "12000  analyst calls read_file".
std::string headline(const json& node);
/// Such as "DENIED: taint_not_accepted". Empty for a message that was simply allowed.
std::string verdict_of(const json& node);
/// The part of the payload that matters most, in quotes unless it is a command's arguments.
std::string payload_of(const json& node);

struct Detail {
  std::string_view label;
  std::string text;
};

/// All else that there is to say of a node.
std::vector<Detail> details_of(const json& node);

}  // namespace sealbus::audit
