#pragma once

#include <filesystem>
#include <string>

#include "identity/certificate.hpp"

namespace sealbus::identity {

/// All that an agent needs to join a bus.
struct KeyFile {
  std::string name;
  SecretKey key;
  BusCard bus;
  /// Only so that errors can name the cause: the certificate decides.
  Time expires = never;
  /// An earlier key that still has a job. An agent's certifies its renewals, and the broker's shakes hands.
  std::optional<SecretKey> former;
};

/// Throws `invalid_key_file`, also for a file that other users can read.
KeyFile load_key_file(const std::filesystem::path& path);
/// Creates the file with mode 0600 and syncs it. It never replaces one.
void save_key_file(const std::filesystem::path& path, const KeyFile& file);

/// A token is a key file as one line of text.
std::string write_token(const KeyFile& token);
/// Throws `invalid_key_file`.
KeyFile read_token(std::string_view text);
bool looks_like_token(std::string_view text);

BusCard load_bus_card(const std::filesystem::path& path);
void save_bus_card(const std::filesystem::path& path, const BusCard& card);

}  // namespace sealbus::identity
