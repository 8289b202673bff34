#pragma once

#include <protocol_generated.h>

#include <string>
#include <string_view>
#include <vector>

// Digests and signatures, from docs/wire-format.md and libsodium alone.
namespace sealbus::simulation::model {

std::string_view bytes_of(const flatbuffers::Vector<std::uint8_t>* bytes);
std::string bytes_of(const fb::Hash& hash);
std::string_view item(const fb::Column& column, std::size_t index);

std::uint64_t key_id(std::string_view public_key);
std::string digest_of(const fb::Seal& seal, std::size_t leaf, std::string_view header, std::string_view body);
bool is_sealed(std::string_view bus, std::string_view public_key, const fb::Seal& seal,
               std::vector<std::string> digests);

}  // namespace sealbus::simulation::model
