#pragma once

#include <functional>
#include <thread>

namespace sealbus::client {

class Connection;

/// Runs a client's reset hook when the broker asks, on a thread that lives only for that long.
/// All but `join` needs the connection's lock.
class Resetter {
 public:
  explicit Resetter(Connection& connection) : connection_(connection) {}

  void set_hook(std::function<void()> hook);
  /// Tells a new connection that this client has a hook.
  void offer();
  void on_asked();
  /// Once the connection is shut down, and without its lock.
  void join();

  /// Whether feeds must ask for nothing, because what they got would be read by the old context.
  [[nodiscard]] bool is_pausing() const { return is_pausing_; }

 private:
  void run();
  void reset();
  void empty_feeds();

  Connection& connection_;
  std::function<void()> hook_;
  bool is_asked_ = false;
  bool is_running_ = false;
  bool is_pausing_ = false;
  std::thread thread_;
};

}  // namespace sealbus::client
