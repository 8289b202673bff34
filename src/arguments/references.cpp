#include "arguments/references.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace sealbus::arguments {

std::vector<Id> referenced_ids(std::string_view json) {
  std::vector<Id> ids;
  const auto document = Document::read(json);
  if (!document) return ids;
  std::unordered_set<Id> seen;
  for (const Value* value : document->references) {
    if (seen.insert(value->reference).second) ids.push_back(value->reference);
  }
  return ids;
}

std::optional<Denial> bind_references(Document& document,
                                      const std::function<std::optional<std::string_view>(Id)>& find) {
  std::size_t total = 0;
  for (Value* value : document.references) {
    const auto text = find(value->reference);
    if (!text) {
      return code::bad_reference(
          fmt::format("The reference {} is not attached to the command.", to_string(value->reference)),
          "Refer only to messages that you were handed, and attach each.");
    }
    total += text->size();
    if (total > limits::attached_bytes) {
      return code::bad_reference(
          fmt::format("The references stand for more than {} bytes in all.", limits::attached_bytes),
          "Pass fewer in one command.");
    }
    if (!is_utf8(*text) || text->find('\0') != std::string_view::npos) {
      return code::bad_reference(
          fmt::format("Message {} is not text, so it cannot be an argument.", to_string(value->reference)),
          "Attach it without a $ref, or have its sender encode it as text.");
    }
    value->text = *text;
  }
  return std::nullopt;
}

Result<std::string> resolve_references(std::string_view json, std::span<const Message> attachments) {
  auto document = Document::read(json);
  if (!document) return document.denial();
  const auto payload_of = [&](Id id) -> std::optional<std::string_view> {
    const auto found = std::ranges::find(attachments, id, &Message::id);
    if (found == attachments.end() || found->withheld) return std::nullopt;
    return found->payload;
  };
  if (auto denial = bind_references(*document, payload_of)) return *denial;

  std::string resolved;
  const char* copied = json.begin();
  for (const Value* value : document->references) {
    resolved.append(copied, value->spelling.begin());
    resolved += nlohmann::json(value->text).dump();
    copied = value->spelling.end();
  }
  resolved.append(copied, json.end());
  return resolved;
}

Result<std::string> canonical_json(std::string_view json) {
  if (const auto document = Document::read(json); !document) return document.denial();
  return nlohmann::json::parse(json).dump();
}

}  // namespace sealbus::arguments
