#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/codes.hpp"
#include "sealbus/message.hpp"

namespace sealbus::arguments {

/// The distinct ids that a command's arguments pass as {"$ref": "ID"}. Empty if they are not valid JSON.
std::vector<Id> referenced_ids(std::string_view json);

/// The arguments with each {"$ref": "ID"} replaced by that attachment's payload, as a JSON string. Without
/// references the bytes are unchanged. This must read the JSON exactly as the gate does.
Result<std::string> resolve_references(std::string_view json, std::span<const Message> attachments);

}  // namespace sealbus::arguments
