#include "identity/card.hpp"

#include <algorithm>
#include <bit>

#include "base/limits.hpp"

namespace sealbus::identity {
namespace {

using SuccessionBytes = std::array<std::uint8_t, 1 + 3 * 64>;
static_assert(sizeof(Succession) == sizeof(SuccessionBytes));

std::string next_succession_bytes(const BusCard& card, const Succession& succession) {
  std::string bytes = "sealbus1 succeed";
  const auto key = succession.key.bytes();
  bytes.append(card.id.begin(), card.id.end());
  append_little_endian(bytes, card.successions.size());
  append_little_endian(bytes, static_cast<std::uint64_t>(succession.kind));
  return bytes.append(key.begin(), key.end());
}

}  // namespace

std::optional<Succession> Succession::parse(std::string_view hex) {
  SuccessionBytes bytes{};
  if (!from_hex(hex, bytes) || bytes[0] > static_cast<std::uint8_t>(Kind::broker_retired))
    return std::nullopt;
  return std::bit_cast<Succession>(bytes);
}

std::string Succession::hex() const { return to_hex(std::bit_cast<SuccessionBytes>(*this)); }

std::vector<Succession> parse_successions(const std::vector<std::string>& texts) {
  std::vector<Succession> successions;
  for (const auto& text : texts) {
    const auto succession = Succession::parse(text);
    if (!succession) break;
    successions.push_back(*succession);
  }
  return successions;
}

std::vector<PublicKey> BusCard::operator_keys(Trust trust) const {
  std::vector keys{operator_key};
  for (const auto& succession : successions) {
    if (succession.kind == Succession::Kind::operator_key) keys.insert(keys.begin(), succession.key);
    if (succession.kind == Succession::Kind::operator_retired && trust == Trust::current) keys.resize(1);
  }
  return keys;
}

std::vector<PublicKey> BusCard::broker_keys() const {
  std::vector keys{broker_key};
  for (const auto& succession : successions) {
    if (succession.kind == Succession::Kind::broker_key) keys.insert(keys.begin(), succession.key);
  }
  return keys;
}

PublicKey BusCard::handshake_key() const {
  auto key = broker_key;
  for (const auto& succession : successions) {
    if (succession.kind == Succession::Kind::broker_retired) key = succession.key;
  }
  return key;
}

std::vector<std::string> BusCard::succession_texts() const {
  std::vector<std::string> texts;
  texts.reserve(successions.size());
  for (const auto& succession : successions) texts.push_back(succession.hex());
  return texts;
}

Succession BusCard::sign(Succession::Kind kind, const PublicKey& key, const SecretKey& by_operator,
                         const SecretKey& by_broker) const {
  const auto bytes = next_succession_bytes(*this, {kind, key});
  return {kind, key, by_operator.sign(bytes), by_broker.sign(bytes)};
}

bool BusCard::append(const Succession& succession) {
  const auto bytes = next_succession_bytes(*this, succession);
  const auto latest_operator = operator_keys().front();
  const auto latest_broker = broker_keys().front();
  if (successions.size() >= limits::successions ||
      (succession.kind == Succession::Kind::operator_retired && succession.key != latest_operator) ||
      (succession.kind == Succession::Kind::broker_retired && succession.key != latest_broker) ||
      !latest_operator.verifies(bytes, succession.by_operator) ||
      !latest_broker.verifies(bytes, succession.by_broker)) {
    return false;
  }
  successions.push_back(succession);
  return true;
}

bool BusCard::learn(const std::vector<Succession>& all) {
  const auto known = successions.size();
  if (all.size() <= known || !std::equal(successions.begin(), successions.end(), all.begin())) return false;
  while (successions.size() < all.size() && append(all[successions.size()])) continue;
  return successions.size() > known;
}

}  // namespace sealbus::identity
