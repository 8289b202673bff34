#include "wire/flat.hpp"

#include <algorithm>

namespace sealbus::wire {

Buffer::Buffer(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  bytes_ = *owner;
  owner_ = std::move(owner);
}

Buffer::Buffer(Builder& builder) : bytes_(finished(builder)) {
  owner_ = std::make_shared<const flatbuffers::DetachedBuffer>(builder.Release());
}

std::vector<std::string> unpack(const Strings* strings) {
  std::vector<std::string> unpacked;
  if (strings == nullptr) return unpacked;
  unpacked.reserve(strings->size());
  for (const auto* text : *strings) unpacked.emplace_back(view(text));
  return unpacked;
}

Denial unpack(const fb::Denial* denial) {
  if (denial == nullptr) return {};
  return {std::string(view(denial->code())), std::string(view(denial->reason())),
          std::string(view(denial->remedy())), std::string(view(denial->rule()))};
}

std::optional<identity::Certificate> unpack(const fb::CertificateT& certificate) {
  const auto key = identity::PublicKey::from_bytes(certificate.public_key);
  identity::Signature signature;
  if (!key || certificate.signature.size() != signature.size()) return std::nullopt;
  std::ranges::copy(certificate.signature, signature.begin());
  const auto issuer = certificate.issuer ? unpack(*certificate.issuer) : std::nullopt;
  if (certificate.kind > fb::KeyKind::MAX || (certificate.issuer && !issuer)) return std::nullopt;
  return identity::Certificate{certificate.name,
                               *key,
                               time_at(certificate.expires),
                               signature,
                               static_cast<identity::Certificate::Kind>(certificate.kind),
                               certificate.grants,
                               issuer ? std::make_shared<const identity::Certificate>(*issuer) : nullptr};
}

Offset<flatbuffers::String> pack(Builder& builder, std::string_view text) {
  return text.empty() ? 0 : builder.CreateString(text.data(), text.size());
}

Offset<Strings> pack(Builder& builder, const std::vector<std::string>& strings) {
  return strings.empty() ? 0 : builder.CreateVectorOfStrings(strings);
}

Offset<fb::Denial> pack(Builder& builder, const Denial& denial) {
  if (denial.code.empty()) return 0;
  return fb::CreateDenial(builder, pack(builder, denial.code), pack(builder, denial.reason),
                          pack(builder, denial.remedy), pack(builder, denial.rule));
}

Offset<flatbuffers::Vector<const fb::Hash*>> pack(Builder& builder, std::span<const Digest> digests) {
  return builder.CreateVectorOfStructs(reinterpret_cast<const fb::Hash*>(digests.data()), digests.size());
}

fb::CertificateT to_native(const identity::Certificate& certificate) {
  const auto key = certificate.key.bytes();
  fb::CertificateT native;
  native.name = certificate.name;
  native.public_key.assign(key.begin(), key.end());
  native.expires = raw(certificate.expires);
  native.signature.assign(certificate.signature.begin(), certificate.signature.end());
  native.kind = static_cast<fb::KeyKind>(certificate.kind);
  native.grants = certificate.grants;
  if (certificate.issuer) native.issuer = std::make_unique<fb::CertificateT>(to_native(*certificate.issuer));
  return native;
}

}  // namespace sealbus::wire
