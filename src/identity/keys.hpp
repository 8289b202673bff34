#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sealbus::identity {

using Bytes32 = std::array<std::uint8_t, 32>;
using Signature = std::array<std::uint8_t, 64>;
using BusId = std::array<std::uint8_t, 16>;

/// The first 8 bytes of the BLAKE2b-256 of a public key, read big-endian.
enum class KeyId : std::uint64_t {};

std::string to_string(KeyId id);
std::optional<KeyId> parse_key_id(std::string_view hex);

std::string to_hex(std::span<const std::uint8_t> bytes);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);
/// True if `hex` fills `bytes` exactly.
bool from_hex(std::string_view hex, std::span<std::uint8_t> bytes);

void fill_random(std::span<std::uint8_t> bytes);

/// Appends a number to bytes that are to be signed or hashed.
void append_little_endian(std::string& bytes, std::uint64_t number);

struct PublicKey {
  Bytes32 signing{};
  Bytes32 curve{};

  /// Refuses points that could never belong to an honest key.
  static std::optional<PublicKey> parse(std::string_view hex);
  static std::optional<PublicKey> from_bytes(std::span<const std::uint8_t> bytes);

  [[nodiscard]] std::array<std::uint8_t, 64> bytes() const;
  [[nodiscard]] std::string hex() const { return to_hex(bytes()); }
  [[nodiscard]] KeyId id() const;
  [[nodiscard]] bool verifies(std::string_view message, std::span<const std::uint8_t> signature) const;

  bool operator==(const PublicKey&) const = default;
};

/// A seed, and the signing and CURVE keys that derive from it.
class SecretKey {
 public:
  explicit SecretKey(const Bytes32& seed);
  SecretKey(const SecretKey&) = default;
  SecretKey& operator=(const SecretKey&) = default;
  ~SecretKey();

  static SecretKey generate();

  [[nodiscard]] Signature sign(std::string_view message) const;
  [[nodiscard]] const PublicKey& public_key() const { return public_; }
  [[nodiscard]] KeyId id() const { return id_; }
  [[nodiscard]] const Bytes32& seed() const { return secret_.seed; }
  [[nodiscard]] const Bytes32& curve_secret() const { return secret_.curve; }

 private:
  struct {
    Bytes32 seed;
    Bytes32 curve;
    std::array<std::uint8_t, 64> signing;
  } secret_{};
  PublicKey public_;
  KeyId id_{};
};

}  // namespace sealbus::identity
