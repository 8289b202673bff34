#pragma once

#include "mcp/protocol/rpc.hpp"
#include "sealbus/command.hpp"
#include "sealbus/error.hpp"

// Between MCP's results and the bus's. Only the signed media type makes a payload more than text, so what a
// program prints or a file holds can never pass for an image, a resource or structured content.
namespace sealbus::mcp {

/// A result that is only text becomes that text, which is what other callers and a `$ref` want. Any other
/// stays JSON. Nothing if it is not a tool's result.
std::optional<ToolOutcome> to_outcome(const json& result);

/// For any executor's tool_result, withheld or not.
json to_result(const Message& message);
/// A denial or another failure, with its remedy.
json to_result(const Error& error);
json text_result(std::string_view text);
/// Adds the id and tags of the message that a result is about, for the host.
json stamped(json result, Id message, const std::vector<std::string>& taint);

}  // namespace sealbus::mcp
