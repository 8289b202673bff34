#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

// JSON-RPC, and the names that both eras of MCP give to things.
namespace sealbus::mcp {

using nlohmann::json;

/// The revision without a handshake, whose every request names it in `_meta`.
inline constexpr const char* modern_version = "2026-07-28";
/// The revisions that begin with `initialize`, newest first.
inline constexpr std::array legacy_versions = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
bool is_legacy_version(const json& version);

inline constexpr const char* version_key = "io.modelcontextprotocol/protocolVersion";
inline constexpr const char* capabilities_key = "io.modelcontextprotocol/clientCapabilities";
/// Our name and version, as either side.
json implementation();

enum class Fault : int {
  parse = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  internal = -32603,
  unsupported_version = -32022,
};

json result_for(const json& id, json result);
json error_for(const json& id, Fault fault, std::string_view message);

/// Discarded unless the text is JSON within the limits. Half a surrogate pair, which JavaScript writes when
/// it cuts a string short, becomes U+FFFD.
json parse(std::string_view text);
/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string dump(const json& value);

/// Null if there is no such member, or no object.
const json& member(const json& object, std::string_view name);
/// Empty unless the member is a string.
std::string_view text_in(const json& object, std::string_view name);

/// The exact bytes of a request's `params.arguments`, so that the gate judges what the client wrote. Nothing
/// if they are no object, or if the request or its `params` repeat a key.
std::optional<std::string> arguments_as_sent(std::string_view request);

}  // namespace sealbus::mcp
