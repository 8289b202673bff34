#include "simulation/model/seals.hpp"

#include <sodium.h>

namespace sealbus::simulation::model {
namespace {

const unsigned char* data_of(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::string u64(std::uint64_t number) {
  std::string bytes;
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

const std::string zeros(16, '\0');

std::string hash(std::string_view person, std::string_view salt, std::string_view data) {
  std::string digest(32, '\0');
  crypto_generichash_blake2b_salt_personal(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                                           data_of(data), data.size(), nullptr, 0, data_of(salt),
                                           data_of(person));
  return digest;
}

std::string root_of(std::vector<std::string> level) {
  while (level.size() > 1) {
    std::vector<std::string> parents((level.size() + 3) / 4);
    for (std::size_t index = 0; index < level.size(); ++index) parents[index / 4] += level[index];
    for (auto& children : parents) {
      if (children.size() > 32) children = hash("sealbus1 node   ", zeros, children);
    }
    level = std::move(parents);
  }
  return level.front();
}

}  // namespace

std::string_view bytes_of(const flatbuffers::Vector<std::uint8_t>* bytes) {
  return {reinterpret_cast<const char*>(bytes->data()), bytes->size()};
}

std::string bytes_of(const fb::Hash& hash) { return {hash.bytes()->begin(), hash.bytes()->end()}; }

std::string_view item(const fb::Column& column, std::size_t index) {
  const std::size_t start = index == 0 ? 0 : (column.ends()->Get(index - 1) + 7) / 8 * 8;
  return bytes_of(column.data()).substr(start, column.ends()->Get(index) - start);
}

std::uint64_t key_id(std::string_view public_key) {
  std::uint64_t id = 0;
  for (const unsigned char byte : hash(zeros, zeros, public_key).substr(0, 8)) id = id << 8 | byte;
  return id;
}

std::string digest_of(const fb::Seal& seal, std::size_t leaf, std::string_view header,
                      std::string_view body) {
  return hash("sealbus1 message", u64(seal.stream()) + u64(seal.first_counter() + leaf),
              hash("sealbus1 payload", body, body.substr(16)).append(header));
}

bool is_sealed(std::string_view bus, std::string_view public_key, const fb::Seal& seal,
               std::vector<std::string> digests) {
  auto text = std::string("sealbus1 tree   ").append(bus);
  for (const auto number : {seal.key(), seal.stream(), seal.first_counter(), std::uint64_t{seal.count()}})
    text += u64(number);
  text.append(root_of(std::move(digests))).append(seal.sender()->str());
  return crypto_sign_verify_detached(seal.signature()->data(), data_of(text), text.size(),
                                     data_of(public_key)) == 0;
}

}  // namespace sealbus::simulation::model
