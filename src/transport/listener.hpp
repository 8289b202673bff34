#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "identity/keys.hpp"
#include "wire/flat.hpp"

namespace sealbus::transport {

/// An authenticated connection. Its number comes from ZeroMQ and is never disclosed.
struct Caller {
  std::uint32_t connection = 0;
  identity::KeyId key_id{};
  identity::PublicKey key;
};

struct Inbound {
  Caller caller;
  /// Empty for a message of several frames, which the protocol never sends.
  wire::Buffer frame;
};

/// The broker's CURVE socket.
class Listener {
 public:
  /// The key that goes with a CURVE key, if it may connect.
  using Admit = std::function<std::optional<identity::PublicKey>(const identity::Bytes32& curve_key)>;

  /// Throws `cannot_listen`.
  Listener(const identity::SecretKey& key, const std::string& endpoint, Admit admit);
  ~Listener();

  /// With the port filled in, if the system chose it.
  [[nodiscard]] std::string endpoint() const;

  /// Serves handshakes, and waits for frames or for `doorbell`. Call it only once `receive` has come back
  /// empty, or with no timeout.
  bool wait(Duration timeout, int doorbell);
  std::optional<Inbound> receive();
  void send(std::uint32_t connection, const wire::Buffer& frame);
  /// The connections that have turned out to be gone, or too far behind to keep.
  std::vector<std::uint32_t> take_lost();

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

/// Where a client on this machine reaches a broker that listens at `endpoint`.
std::string dialable(std::string endpoint);

}  // namespace sealbus::transport
