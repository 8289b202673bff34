#pragma once

#include <filesystem>
#include <memory>

#include "identity/key_file.hpp"
#include "sealbus/options.hpp"

namespace sealbus::client {

class Connection;

/// A brief connection under a token, or under a key that is only to renew itself.
class Errand {
 public:
  Errand(identity::KeyFile key, const ConnectOptions& options);
  Errand(const Errand&) = delete;
  ~Errand();

  /// Hands a certificate to the broker.
  void submit(std::string_view verb, const identity::Certificate& certificate);
  /// With the successions that the broker has told of.
  [[nodiscard]] identity::BusCard card() const;

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace sealbus::client
