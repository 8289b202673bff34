#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arguments/json.hpp"
#include "base/codes.hpp"
#include "sealbus/message.hpp"

namespace sealbus::arguments {

/// The distinct ids that a command's arguments pass as {"$ref": "ID"}. Empty if they are not valid JSON.
std::vector<Id> referenced_ids(std::string_view json);

/// The arguments with each {"$ref": "ID"} replaced by that attachment's payload, as a JSON string. Without
/// references the bytes are unchanged. This must read the JSON exactly as the gate does.
Result<std::string> resolve_references(std::string_view json, std::span<const Message> attachments);

/// Gives each reference the text that `find` has for its id, or says why one cannot stand for a JSON string.
std::optional<Denial> bind_references(Document& document,
                                      const std::function<std::optional<std::string_view>(Id)>& find);

/// A JSON object in the one spelling that a declassifier may publish: sorted keys, no spaces, no needless
/// escapes.
Result<std::string> canonical_json(std::string_view json);

}  // namespace sealbus::arguments
