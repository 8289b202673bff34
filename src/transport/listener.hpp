#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/allowance.hpp"
#include "identity/keys.hpp"
#include "sealbus/error.hpp"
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

/// A connection that was cut off for the memory that it tied up.
struct Expulsion {
  Caller caller;
  Denial denial;
};

/// The broker's CURVE socket.
class Listener {
 public:
  /// The key that goes with a CURVE key, if it may connect.
  using Admit = std::function<std::optional<identity::PublicKey>(const identity::Bytes32& curve_key)>;

  /// Unless told otherwise, each key is an agent with the default limits.
  struct Rules {
    std::function<Allowance(identity::KeyId)> allowance = [](identity::KeyId key) {
      return Allowance{to_string(key)};
    };
    std::function<std::size_t()> handshakes = [] { return limits::PerBus{}.handshakes; };
  };

  /// Throws `cannot_listen`.
  Listener(const identity::SecretKey& key, const std::string& endpoint, Admit admit);
  ~Listener();

  void follow(Rules rules);
  /// With the port filled in, if the system chose it.
  [[nodiscard]] std::string endpoint() const;

  /// Binds again under this key if it has another, which loses every connection. Throws `cannot_listen`.
  void use_key(const identity::SecretKey& key);

  /// Serves handshakes, and waits for frames or for `doorbell`. Call it only once `receive` has come back
  /// empty, or with no timeout.
  bool wait(Duration timeout, int doorbell);
  std::optional<Inbound> receive();
  void send(std::uint32_t connection, const wire::Buffer& frame);
  /// Shows a client that the broker is there, with a frame that it ignores.
  void probe(std::uint32_t connection);
  /// The bytes that were sent to an agent's connections and have not left this process.
  [[nodiscard]] std::size_t unread_by(std::string_view agent) const;

  /// Enforces the limits, so call it often. Returns the connections that are gone or were cut off.
  std::vector<std::uint32_t> take_lost();
  std::vector<Expulsion> take_expelled();

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
  identity::KeyId key_;
};

/// Where a client on this machine reaches a broker that listens at `endpoint`.
std::string dialable(std::string endpoint);

}  // namespace sealbus::transport
