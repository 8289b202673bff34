#pragma once

#include <span>
#include <string_view>

#include "sealbus/message.hpp"

// BLAKE2b-256, kept apart by its personalisation parameter.
namespace sealbus::wire {

inline constexpr std::size_t salt_bytes = 16;

/// A body is a salt, then the payload.
inline std::string_view payload_of(std::string_view body) { return body.substr(salt_bytes); }

inline std::string_view text_of(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Digest payload_digest(std::string_view body);
/// A message's digest, which is also its leaf in the tree.
Digest message_digest(Id stream, std::uint64_t counter, std::string_view header, const Digest& payload);
Digest node_digest(std::span<const Digest> children);
/// The log's chain: what an entry says, a text that it quotes from a payload, and the link that follows it.
Digest entry_digest(std::span<const std::string_view> parts);
Digest quote_digest(std::string_view salt, std::string_view text);
Digest link_digest(const Digest& previous, Id entry, const Digest& content);
/// For lookups by content. It is never signed.
Digest fingerprint(std::string_view bytes);

}  // namespace sealbus::wire
