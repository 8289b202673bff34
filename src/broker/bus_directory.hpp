#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "sealbus/command.hpp"

namespace sealbus::broker {

/// Where a bus keeps its policy, keys and data.
struct BusDirectory {
  std::filesystem::path root;

  [[nodiscard]] std::filesystem::path policy_file() const { return root / "sealbus.toml"; }
  [[nodiscard]] std::filesystem::path keys() const { return root / "keys"; }
  [[nodiscard]] std::filesystem::path key_file(std::string_view name) const {
    return keys() / (std::string(name) + ".key");
  }
  [[nodiscard]] std::filesystem::path card_file() const { return keys() / "bus.pub"; }
  [[nodiscard]] std::filesystem::path data() const { return root / "data"; }

  /// Those in keys/.
  [[nodiscard]] std::vector<std::filesystem::path> key_files() const;
  /// Throws `no_bus` if there is no policy file.
  [[nodiscard]] std::string read_policy() const;
  /// Null unless there is a valid policy file, and it has `[cluster]`.
  [[nodiscard]] std::shared_ptr<const policy::Policy> cluster_policy() const;
  /// Where to dial the `serve` that runs in this directory, if one does. Empty text while it is starting.
  [[nodiscard]] std::optional<std::string> served_at() const;
};

/// All of them, as `ConnectOptions::address` takes them.
std::string addresses_of_cluster(const policy::Policy& policy);

/// The right to open a bus's data. `serve` holds it for good, and an operator's command borrows it for a
/// moment when no broker runs.
class DataLock {
 public:
  /// Throws `bus_in_use`. A server waits for borrowers; a borrower waits for nobody.
  DataLock(const BusDirectory& bus, bool serving);

  /// Makes `served_at` answer.
  void announce(std::string_view endpoint) const;

 private:
  std::optional<File> serving_;
  std::optional<File> open_;
};

}  // namespace sealbus::broker
