#pragma once

#include <istream>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "identity/keys.hpp"

// Reads saved checkpoints and bundles. A value of the wrong form throws what the JSON library would.
namespace sealbus::audit {

/// The next line that is not blank, as it was before an editor or another system's line ends touched it.
inline bool next_line(std::istream& lines, std::string& line) {
  while (std::getline(lines, line)) {
    line = std::string(without_bom(line));
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) return true;
  }
  return false;
}

template <typename Value>
Value required(std::optional<Value> value) {
  return value ? std::move(*value)
               : throw nlohmann::json::other_error::create(0, "ill-formed value", nullptr);
}

template <typename Bytes>
Bytes bytes_in(const nlohmann::json& hex) {
  Bytes bytes{};
  return required(identity::from_hex(hex.get<std::string>(), bytes) ? std::optional(bytes) : std::nullopt);
}

inline Id id_in(const nlohmann::json& text) { return required(parse_id(text.get<std::string>())); }
inline identity::KeyId key_in(const nlohmann::json& hex) {
  return required(identity::parse_key_id(hex.get<std::string>()));
}

}  // namespace sealbus::audit
