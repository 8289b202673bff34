#include "identity/certificate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/codes.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::identity {

Certificate Certificate::issue(const BusId& bus, const SecretKey& issuer, std::string name,
                               const PublicKey& key, Time expires) {
  Certificate certificate{std::move(name), key, expires};
  certificate.sign(bus, issuer);
  return certificate;
}

std::string Certificate::signed_bytes(const BusId& bus) const {
  constexpr std::array contexts{"sealbus1 agent  ", "sealbus1 renewal", "sealbus1 token  ",
                                "sealbus1 grants "};
  std::string bytes = contexts.at(static_cast<std::size_t>(kind));
  const auto key_bytes = key.bytes();
  bytes.append(bus.begin(), bus.end());
  bytes.append(key_bytes.begin(), key_bytes.end());
  // A renewal ends with its issuer.
  if (kind != Kind::renewal) append_little_endian(bytes, expires.time_since_epoch().count());
  if (kind == Kind::named_operator) append_little_endian(bytes, grants);
  return bytes + name;
}

bool Certificate::may_issue(const Certificate& other) const {
  switch (kind) {
    case Kind::named_operator:
      return (grants & grant::keys) != 0 && (other.kind == Kind::agent || other.kind == Kind::token);
    case Kind::token:
      return other.kind == Kind::agent && other.name == enrolled_name(name, other.key.id());
    case Kind::agent:
      return other.kind == Kind::renewal && other.name == name && other.expires == expires;
    default:
      return false;
  }
}

bool Certificate::is_from(const BusCard& bus, Trust trust) const {
  if (name == operator_name || name == broker_name) return false;
  const auto bytes = signed_bytes(bus.id);
  const auto signed_it = [&](const PublicKey& signer) { return signer.verifies(bytes, signature); };
  if (issuer) return issuer->may_issue(*this) && signed_it(issuer->key) && issuer->is_from(bus, trust);
  return kind != Kind::renewal && std::ranges::any_of(bus.operator_keys(trust), signed_it);
}

std::string token_name(std::string_view prefix) {
  auto name = fmt::format("{}{}", prefix, token_suffix);
  if (is_name(prefix) && is_name(enrolled_name(name, {}))) return name;
  throw Error(code::invalid_input(
      fmt::format("\"{}\" cannot begin the names of agents.", printable(prefix)),
      fmt::format("Use a name of at most {} characters.", limits::name_bytes - 1 - 2 * sizeof(KeyId))));
}

std::string enrolled_name(std::string_view token, KeyId key) {
  return fmt::format("{}.{}", token.substr(0, token.rfind(token_suffix)), to_string(key));
}

}  // namespace sealbus::identity
