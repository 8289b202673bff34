#include "mcp/protocol/results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "base/text.hpp"
#include "identity/keys.hpp"
#include "sealbus/prompt.hpp"

namespace sealbus::mcp {
namespace {

constexpr std::string_view whole_result = "application/x.mcp-result+json";
constexpr std::string_view plain_text = "text/plain";
/// Servers often repeat their text as the one member of `structuredContent`. The member's name follows.
constexpr std::string_view repeated_text = "text/plain; structured=";

bool is_result(const json& result) {
  const auto& content = member(result, "content");
  const auto is_block = [](const json& block) { return !text_in(block, "type").empty(); };
  return result.is_object() &&
         (content.is_null() || (content.is_array() && std::ranges::all_of(content, is_block)));
}

/// Leaves out `_meta` and all else that could speak to the client behind the gate's back.
json essence_of(const json& result) {
  const auto& content = member(result, "content");
  json essence{{"content", content.is_null() ? json::array() : content}};
  if (result.contains("structuredContent")) essence["structuredContent"] = result["structuredContent"];
  return essence;
}

/// The media type under which the text alone says it all, or an empty string.
std::string text_type_of(const json& essence) {
  const auto& content = essence["content"];
  if (content.size() != 1 || content[0].size() != 2 || content[0]["type"] != "text" ||
      !member(content[0], "text").is_string()) {
    return {};
  }
  if (!essence.contains("structuredContent")) return std::string(plain_text);
  const auto& structured = essence["structuredContent"];
  const bool repeats = structured.is_object() && structured.size() == 1 &&
                       is_name(structured.begin().key()) && structured.front() == content[0]["text"];
  return repeats ? std::string(repeated_text) + structured.begin().key() : "";
}

json content_of(const Message& message) {
  if (message.withheld) return text_result(render_for_prompt(message));
  if (message.media_type == whole_result) {
    if (const auto result = parse(message.payload); is_result(result)) return essence_of(result);
  }
  if (!is_utf8(message.payload)) {
    const json resource{{"uri", "sealbus:" + to_string(message.id)},
                        {"mimeType", "application/octet-stream"},
                        {"blob", identity::to_base64(message.payload)}};
    return {{"content", json::array({{{"type", "resource"}, {"resource", resource}}})}};
  }
  auto result = text_result(message.payload);
  if (message.media_type.starts_with(repeated_text)) {
    result["structuredContent"][message.media_type.substr(repeated_text.size())] = message.payload;
  }
  return result;
}

}  // namespace

std::optional<ToolOutcome> to_outcome(const json& result) {
  if (!is_result(result)) return std::nullopt;
  const bool failed = member(result, "isError") == true;
  const auto essence = essence_of(result);
  auto type = text_type_of(essence);
  if (type.empty()) return ToolOutcome{dump(essence), failed, std::string(whole_result)};
  return ToolOutcome{std::string(text_in(essence["content"][0], "text")), failed, std::move(type)};
}

json to_result(const Message& message) {
  auto result = content_of(message);
  if (message.failed) result["isError"] = true;
  return stamped(std::move(result), message.id, message.taint);
}

json stamped(json result, Id message, const std::vector<std::string>& taint) {
  result["_meta"] = {{"sealbus/id", to_string(message)}, {"sealbus/taint", taint}};
  return result;
}

json to_result(const Error& error) {
  const auto& [code, reason, remedy, rule] = error.denial();
  auto text = fmt::format("{} ({}): {}\nRemedy: {}",
                          error.kind() == ErrorKind::denied ? "Denied" : "No result", code, reason, remedy);
  if (!rule.empty()) text += "\nRule: " + rule;
  if (error.id() != Id::none)
    text += "\nAn operator can see why with: sealbus trace " + to_string(error.id());
  auto result = text_result(text);
  result["isError"] = true;
  result["_meta"]["sealbus/code"] = code;
  if (error.id() != Id::none) result["_meta"]["sealbus/id"] = to_string(error.id());
  return result;
}

json text_result(std::string_view text) {
  return {{"content", json::array({{{"type", "text"}, {"text", text}}})}};
}

}  // namespace sealbus::mcp
