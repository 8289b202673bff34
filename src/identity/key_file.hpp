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
};

/// Throws `invalid_key_file`, also for a file that other users can read.
KeyFile load_key_file(const std::filesystem::path& path);
/// Creates the file with mode 0600 and syncs it. It never replaces one.
void save_key_file(const std::filesystem::path& path, const KeyFile& file);

BusCard load_bus_card(const std::filesystem::path& path);
void save_bus_card(const std::filesystem::path& path, const BusCard& card);

}  // namespace sealbus::identity
