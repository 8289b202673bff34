#pragma once

#include "identity/key_file.hpp"
#include "sealbus/command.hpp"

namespace sealbus::identity {

/// The right to replace a key file, which one process has at a time. Readers see the old file or the new.
///
/// A new secret is staged as FILE.next before the broker hears of it, and committed afterwards. Whoever finds
/// one after a crash can finish the change.
class KeyEditor {
 public:
  /// Empty while another has it. Throws `invalid_key_file` if the file is not this process's to replace.
  static std::optional<KeyEditor> try_open(const std::filesystem::path& path);
  /// Waits for the other.
  static KeyEditor open(const std::filesystem::path& path);
  static bool has_staged(const std::filesystem::path& path);

  [[nodiscard]] KeyFile load() const { return load_key_file(path_); }
  [[nodiscard]] std::optional<KeyFile> staged() const;
  void stage(const KeyFile& next) const;
  void discard() const;

  // Each of these ends the right.
  void commit() const;
  void replace(const KeyFile& file) const;
  /// Adds the card's successions. False if the file has them all, or they are not its bus's.
  bool pin(const BusCard& card) const;

 private:
  KeyEditor(std::filesystem::path path, File lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  void write(const KeyFile& file, const std::filesystem::path& to) const;

  std::filesystem::path path_;
  File lock_;
};

}  // namespace sealbus::identity
