#pragma once

#include <memory>
#include <stop_token>
#include <thread>

#include "broker/bus_directory.hpp"

namespace sealbus::broker {

enum class Mode : std::uint8_t {
  serving,   ///< At the policy's `listen`, for everyone.
  any_port,  ///< Serving, but on a free loopback port whatever the policy says.
  borrowed,  ///< On a free loopback port, for one operator's command while no broker serves.
};

/// Wires the core to its socket, its verifying threads and its database.
class Broker {
 public:
  /// Opens the data and binds the socket, or throws an Error that says why not.
  explicit Broker(const BusDirectory& bus, Mode mode = Mode::serving);
  ~Broker();

  /// What the socket is bound to, in a cluster whenever this node leads.
  [[nodiscard]] const std::string& endpoint() const;
  [[nodiscard]] bool is_in_cluster() const;
  /// Before `run`: keeps metrics and a heartbeat in this file, and logs denials and the operator's acts.
  void monitor(const std::filesystem::path& pulse_file);
  /// Throws if the disk fails. Nothing that was acknowledged is lost by that.
  void run(const std::stop_token& stop);

 private:
  class Engine;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// A broker on a thread of its own.
class BackgroundBroker {
 public:
  explicit BackgroundBroker(const BusDirectory& bus, Mode mode = Mode::serving);

  [[nodiscard]] const std::string& endpoint() const { return broker_.endpoint(); }

 private:
  Broker broker_;
  std::jthread thread_;
};

}  // namespace sealbus::broker
