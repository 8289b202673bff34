#pragma once

#include <string>
#include <string_view>

// JSON allows raw DEL, C1 controls and direction overrides, and a terminal obeys them. These escape whatever
// `printable` would, so the value stays the same and the text is safe to show.
namespace sealbus::cli {

/// Appends a JSON string with its quotes. Bytes that are not UTF-8 become U+FFFD.
void append_quoted(std::string& out, std::string_view text);

/// For text that is JSON already.
std::string visible_json(std::string_view json);

}  // namespace sealbus::cli
