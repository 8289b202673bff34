#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace sealbus::bench {

/// Where one server runs: a free loopback port, and a fresh folder that is removed afterwards.
class Site {
 public:
  /// Refuses a parent folder that lives in memory, where syncing would cost nothing.
  explicit Site(const std::filesystem::path& parent);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::string endpoint() const { return "tcp://127.0.0.1:" + std::to_string(port_); }
  void await_listener() const;

 private:
  std::uint16_t port_;
  std::filesystem::path folder_;
};

/// The length of a folder's files. Space that is reserved ahead of a log does not grow with the store.
std::uint64_t disk_usage(const std::filesystem::path& folder);

}  // namespace sealbus::bench
