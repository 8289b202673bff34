#include "identity/keys.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <sodium.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace sealbus::identity {
namespace {

// Also selects the AVX2 code, so it must precede all hashing.
[[maybe_unused]] const bool sodium_ready = [] {
  if (sodium_init() < 0) std::abort();
  return true;
}();

Bytes32 derive(const Bytes32& seed, std::uint64_t purpose) {
  Bytes32 key;
  crypto_kdf_derive_from_key(key.data(), key.size(), purpose, "sealbus1", seed.data());
  return key;
}

KeyId read_key_id(const std::uint8_t* bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return KeyId{be64toh(number)};
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::string to_string(KeyId id) { return fmt::format("{:016x}", static_cast<std::uint64_t>(id)); }

std::optional<KeyId> parse_key_id(std::string_view hex) {
  std::array<std::uint8_t, sizeof(KeyId)> bytes{};
  if (!from_hex(hex, bytes)) return std::nullopt;
  return read_key_id(bytes.data());
}

std::string to_hex(std::span<const std::uint8_t> bytes) {
  std::string hex(2 * bytes.size(), '\0');
  sodium_bin2hex(hex.data(), hex.size() + 1, bytes.data(), bytes.size());
  return hex;
}

std::string to_base64(std::string_view bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL) - 1, '\0');
  sodium_bin2base64(text.data(), text.size() + 1, bytes_of(bytes), bytes.size(),
                    sodium_base64_VARIANT_ORIGINAL);
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL) != 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

bool from_hex(std::string_view hex, std::span<std::uint8_t> bytes) {
  return hex.size() == 2 * bytes.size() &&
         sodium_hex2bin(bytes.data(), bytes.size(), hex.data(), hex.size(), nullptr, nullptr, nullptr) == 0;
}

void fill_random(std::span<std::uint8_t> bytes) { randombytes_buf(bytes.data(), bytes.size()); }

void append_little_endian(std::string& bytes, std::uint64_t number) {
  number = htole64(number);
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::optional<PublicKey> PublicKey::parse(std::string_view hex) {
  std::array<std::uint8_t, 64> bytes{};
  if (!from_hex(hex, bytes) || crypto_core_ed25519_is_valid_point(bytes.data()) == 0) return std::nullopt;
  return from_bytes(bytes);
}

std::optional<PublicKey> PublicKey::from_bytes(std::span<const std::uint8_t> bytes) {
  PublicKey key;
  if (bytes.size() != key.signing.size() + key.curve.size()) return std::nullopt;
  std::ranges::copy(bytes.first(key.signing.size()), key.signing.begin());
  std::ranges::copy(bytes.last(key.curve.size()), key.curve.begin());
  return key;
}

std::array<std::uint8_t, 64> PublicKey::bytes() const {
  std::array<std::uint8_t, 64> both{};
  std::ranges::copy(curve, std::ranges::copy(signing, both.begin()).out);
  return both;
}

KeyId PublicKey::id() const {
  const auto both = bytes();
  Bytes32 digest;
  crypto_generichash(digest.data(), digest.size(), both.data(), both.size(), nullptr, 0);
  return read_key_id(digest.data());
}

bool PublicKey::verifies(std::string_view message, std::span<const std::uint8_t> signature) const {
  return signature.size() == crypto_sign_BYTES &&
         crypto_sign_verify_detached(signature.data(), bytes_of(message), message.size(), signing.data()) ==
             0;
}

SecretKey::SecretKey(const Bytes32& seed) {
  secret_.seed = seed;
  auto signing_seed = derive(seed, 1);
  crypto_sign_seed_keypair(public_.signing.data(), secret_.signing.data(), signing_seed.data());
  sodium_memzero(signing_seed.data(), signing_seed.size());
  secret_.curve = derive(seed, 2);
  crypto_scalarmult_base(public_.curve.data(), secret_.curve.data());
  id_ = public_.id();
}

SecretKey::~SecretKey() { sodium_memzero(&secret_, sizeof secret_); }

SecretKey SecretKey::generate() {
  Bytes32 seed;
  fill_random(seed);
  return SecretKey(seed);
}

Signature SecretKey::sign(std::string_view message) const {
  Signature signature;
  crypto_sign_detached(signature.data(), nullptr, bytes_of(message), message.size(), secret_.signing.data());
  return signature;
}

}  // namespace sealbus::identity
