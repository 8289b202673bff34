#include "identity/certificate.hpp"

namespace sealbus::identity {
namespace {

std::string signed_bytes(const BusId& bus, const Certificate& certificate) {
  std::string bytes = "sealbus1 agent  ";
  const auto key = certificate.key.bytes();
  bytes.append(bus.begin(), bus.end());
  bytes.append(key.begin(), key.end());
  append_little_endian(bytes, certificate.expires.time_since_epoch().count());
  return bytes + certificate.name;
}

}  // namespace

Certificate Certificate::issue(const BusId& bus, const SecretKey& operator_key, std::string name,
                               const PublicKey& key, Time expires) {
  Certificate certificate{std::move(name), key, expires};
  certificate.signature = operator_key.sign(signed_bytes(bus, certificate));
  return certificate;
}

bool Certificate::is_from(const BusCard& bus) const {
  return bus.operator_key.verifies(signed_bytes(bus.id, *this), signature);
}

}  // namespace sealbus::identity
