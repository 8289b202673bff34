#include "wire/digest.hpp"

#include <sodium.h>

#include <initializer_list>

namespace sealbus::wire {
namespace {

template <typename Parts = std::initializer_list<std::string_view>>
Digest blake2b(std::string_view personal, const void* salt, Parts parts) {
  crypto_generichash_blake2b_state state;
  Digest digest;
  crypto_generichash_blake2b_init_salt_personal(&state, nullptr, 0, digest.size(),
                                                static_cast<const unsigned char*>(salt),
                                                reinterpret_cast<const unsigned char*>(personal.data()));
  for (const auto part : parts) {
    crypto_generichash_blake2b_update(&state, reinterpret_cast<const unsigned char*>(part.data()),
                                      part.size());
  }
  crypto_generichash_blake2b_final(&state, digest.data(), digest.size());
  return digest;
}

}  // namespace

Digest payload_digest(std::string_view body) {
  return blake2b("sealbus1 payload", body.data(), {payload_of(body)});
}

Digest message_digest(Id stream, std::uint64_t counter, std::string_view header, const Digest& payload) {
  const std::array<std::uint64_t, 2> place = {static_cast<std::uint64_t>(stream), counter};
  return blake2b("sealbus1 message", place.data(), {text_of(payload), header});
}

Digest node_digest(std::span<const Digest> children) {
  return blake2b("sealbus1 node   ", nullptr, {text_of({children.front().data(), children.size_bytes()})});
}

Digest entry_digest(std::span<const std::string_view> parts) {
  return blake2b("sealbus1 entry  ", nullptr, parts);
}

Digest quote_digest(std::string_view salt, std::string_view text) {
  return blake2b("sealbus1 quote  ", salt.data(), {text});
}

Digest link_digest(const Digest& previous, Id entry, const Digest& content) {
  const std::array<std::uint64_t, 2> place = {static_cast<std::uint64_t>(entry), 0};
  return blake2b("sealbus1 link   ", place.data(), {text_of(previous), text_of(content)});
}

Digest fingerprint(std::string_view bytes) { return blake2b("sealbus1 content", nullptr, {bytes}); }

}  // namespace sealbus::wire
