#pragma once

#include <filesystem>
#include <memory>

#include "sealbus/client.hpp"

namespace sealbus::console {

/// Knows whether the broker is there. Any question would be logged, so it watches a connection that is idle.
class Presence {
 public:
  Presence(const std::filesystem::path& key_file, std::string address);
  Presence(const Presence&) = delete;
  ~Presence();

  [[nodiscard]] const std::string& name() const;
  /// Throws `no_broker`, or why the broker no longer takes the key.
  void require() const;

 private:
  std::string address_;
  std::shared_ptr<client::Connection> connection_;
};

}  // namespace sealbus::console
