#pragma once

#include "faults/disk/ledger.hpp"
#include "support/bus.hpp"
#include "support/process.hpp"

namespace sealbus::test {

/// SEALBUS_FAULT_CYCLES, if it is set, caps a test's rounds.
int cycles(int usual);
/// SEALBUS_FAULT_SEED, or else 1.
std::mt19937 seeded();

/// Runs the real program with the files below `root` on the disk of disk/shim.cpp.
class FailingDisk {
 public:
  explicit FailingDisk(const std::filesystem::path& root);

  /// The faults are more of the shim's settings.
  [[nodiscard]] Launch launch(const Names& faults = {}) const;
  void cut_power(std::mt19937* chance = nullptr) const { ledger_.cut_power(root_, chance); }
  /// For what was written without it.
  void sync_all() const { ledger_.start(root_); }

 private:
  std::filesystem::path root_;
  TempDir notes_;
  Ledger ledger_{notes_.path() / "ledger"};
};

}  // namespace sealbus::test
