#pragma once

#include <envelope_generated.h>

#include <bit>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/ids.hpp"
#include "identity/certificate.hpp"
#include "sealbus/error.hpp"

// Bridges between FlatBuffers and the standard library. An absent field reads as empty.
namespace sealbus::wire {

static_assert(std::endian::native == std::endian::little, "vectors are read in place");

using Builder = flatbuffers::FlatBufferBuilder;
template <typename T>
using Offset = flatbuffers::Offset<T>;
using Strings = flatbuffers::Vector<Offset<flatbuffers::String>>;

/// Shared, immutable bytes, aligned for a FlatBuffer.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::string bytes);
  /// Takes over a finished builder's memory.
  explicit Buffer(Builder& builder);
  Buffer(std::shared_ptr<const void> owner, std::string_view aligned)
      : owner_(std::move(owner)), bytes_(aligned) {}

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  template <typename Table>
  [[nodiscard]] const Table& root() const {
    return *flatbuffers::GetRoot<Table>(bytes_.data());
  }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

/// The root table, or null if the bytes are not a well-formed one.
template <typename Table>
const Table* verified(std::string_view bytes) {
  if (std::bit_cast<std::uintptr_t>(bytes.data()) % 8 != 0) return nullptr;
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  return verifier.VerifyBuffer<Table>() ? flatbuffers::GetRoot<Table>(bytes.data()) : nullptr;
}

inline std::string_view finished(const Builder& builder) {
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

inline std::string_view view(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

template <typename Scalar>
requires std::is_arithmetic_v<Scalar> std::span<const Scalar> view(
    const flatbuffers::Vector<Scalar>* vector) {
  if (vector == nullptr) return {};
  return {vector->data(), vector->size()};
}

template <typename Struct>
std::span<const Struct> view(const flatbuffers::Vector<const Struct*>* vector) {
  if (vector == nullptr) return {};
  return {reinterpret_cast<const Struct*>(vector->Data()), vector->size()};
}

/// The verifier checks only that a vector's length is aligned, not its structs.
template <typename Struct>
bool is_aligned(const flatbuffers::Vector<const Struct*>* vector) {
  return vector == nullptr || vector->size() == 0 ||
         std::bit_cast<std::uintptr_t>(vector->Data()) % alignof(Struct) == 0;
}

inline const Digest& digest_of(const fb::Hash& hash) { return reinterpret_cast<const Digest&>(hash); }
inline std::span<const Digest> digests_of(const flatbuffers::Vector<const fb::Hash*>* hashes) {
  return {reinterpret_cast<const Digest*>(view(hashes).data()), view(hashes).size()};
}
inline fb::Binding bind(Id id, const Digest& digest) { return {raw(id), std::bit_cast<fb::Hash>(digest)}; }

std::vector<std::string> unpack(const Strings* strings);
Denial unpack(const fb::Denial* denial);
/// Empty if a key or signature has the wrong size.
std::optional<identity::Certificate> unpack(const fb::CertificateT& certificate);

/// These leave an empty value out.
Offset<flatbuffers::String> pack(Builder& builder, std::string_view text);
Offset<Strings> pack(Builder& builder, const std::vector<std::string>& strings);
Offset<fb::Denial> pack(Builder& builder, const Denial& denial);

Offset<flatbuffers::Vector<const fb::Hash*>> pack(Builder& builder, std::span<const Digest> digests);
fb::CertificateT to_native(const identity::Certificate& certificate);

}  // namespace sealbus::wire
