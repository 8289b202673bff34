#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "sealbus/message.hpp"

namespace sealbus::mcp {

/// Runs requests side by side. A thread is started only when all are busy, and is kept.
class Workers {
 public:
  /// Returns its answer, which is dropped if the request has been cancelled.
  using Job = std::function<std::string(const std::stop_token&)>;
  enum class Admission : std::uint8_t { started, id_in_use, full };

  explicit Workers(std::function<void(std::string)> deliver) : deliver_(std::move(deliver)) {}
  /// Cancels what is still under way.
  ~Workers();

  Admission start(const std::string& id, Job job);
  void cancel(const std::string& id);
  void await_idle(Duration patience);

 private:
  void work(const std::stop_token& leave);

  std::function<void(std::string)> deliver_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable is_idle_;
  std::deque<std::pair<std::string, Job>> queue_;
  /// Queued or running.
  std::map<std::string, std::stop_source> open_;
  std::vector<std::jthread> threads_;
};

}  // namespace sealbus::mcp
