#pragma once

#include <memory>
#include <optional>

#include "identity/keys.hpp"
#include "wire/flat.hpp"

namespace sealbus::transport {

/// One attempt at a CURVE connection to the broker. After any trouble, make a new one: a DEALER that was
/// refused never tries again, and one that reconnects by itself would skip the Hello.
class Dialer {
 public:
  enum class Trouble : std::uint8_t { nobody_there, key_refused, hung_up };

  Dialer(const identity::SecretKey& key, const std::string& address, const identity::Bytes32& server_key);
  ~Dialer();

  void send(const wire::Buffer& frame);
  std::optional<wire::Buffer> receive();
  /// Call after a send while another thread waits on the descriptors, which may have missed their signal.
  bool has_input();
  std::optional<Trouble> trouble();

  [[nodiscard]] int frames_descriptor() const;
  [[nodiscard]] int trouble_descriptor() const;

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace sealbus::transport
