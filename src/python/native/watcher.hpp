#pragma once

#include <condition_variable>
#include <map>
#include <thread>
#include <vector>

#include "client/connection.hpp"

namespace sealbus::python {

/// One thread that waits on a connection for any number of paused operations, and tells an event loop which
/// of them can go on.
class Watcher {
 public:
  using Token = std::uint64_t;
  using Lock = client::Connection::Lock;

  Watcher() = default;
  Watcher(const Watcher&) = delete;
  ~Watcher();

  /// Readable while take_due() has something.
  [[nodiscard]] int descriptor() const { return doorbell_.descriptor(); }
  std::vector<Token> take_due();

  // These need the connection's lock. The connection is always the same one.
  void watch(client::Connection& connection, Token token, client::Instant deadline,
             const std::function<bool()>& is_done);
  void forget(Token token) { watched_.erase(token); }

 private:
  struct Condition {
    client::Instant deadline;
    const std::function<bool()>* is_done;
  };

  void run();
  /// Moves those that are done or late, or all, to `due_`.
  void collect(bool all);

  std::shared_ptr<client::Connection> connection_;
  std::map<Token, Condition> watched_;
  std::vector<Token> due_;
  /// When the thread will next look at deadlines.
  client::Instant next_deadline_ = client::Instant::max();
  bool must_look_ = false;
  bool is_stopping_ = false;
  std::condition_variable wanted_;
  transport::Doorbell doorbell_;
  std::thread thread_;
};

}  // namespace sealbus::python
