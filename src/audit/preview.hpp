#pragma once

#include <string_view>

namespace sealbus::audit {

/// The nearest place at or before `offset` that is not inside a UTF-8 character.
inline std::size_t character_start(std::string_view text, std::size_t offset) {
  if (offset >= text.size()) return text.size();
  while (offset > 0 && (static_cast<unsigned char>(text[offset]) & 0xc0U) == 0x80) --offset;
  return offset;
}

/// The whole characters within the first `bytes`.
inline std::string_view preview(std::string_view text, std::size_t bytes) {
  return text.substr(0, character_start(text, bytes));
}

}  // namespace sealbus::audit
