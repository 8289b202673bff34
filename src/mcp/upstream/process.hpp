#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "mcp/protocol/lines.hpp"
#include "mcp/upstream/launch.hpp"

namespace sealbus::mcp {

/// One run of a server's program, and JSON-RPC with it. Any thread may make requests, and they overlap.
class Process {
 public:
  /// `on_news` is called, on another thread, when the server ends or says that its tools have changed.
  Process(const Launch& launch, std::function<void()> on_news);
  Process(const Process&) = delete;
  /// Closes the server's input, and signals its process group if that is not enough.
  ~Process();

  /// The whole response to a request with these `params`, which are JSON on one line. Nothing if the server
  /// ends, the time runs out or `stop` is requested first. A request is never sent twice.
  std::optional<json> request(std::string_view method, std::string_view params, Duration timeout,
                              const std::stop_token& stop = {});
  /// Sends a message that needs no answer.
  void tell(const json& message);
  void kill() const;

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// How often it has said that its tools have changed.
  [[nodiscard]] std::uint64_t changes() const { return changes_; }

 private:
  struct Pending {
    std::optional<json> response;
    std::condition_variable_any answered;
  };

  bool send(std::string line, Clock::time_point deadline);
  void listen(const File& output, const File& errors);
  /// False if the conversation cannot go on.
  bool take(const LineReader::Line& line);
  void take(json message);

  const Launch& launch_;
  std::function<void()> on_news_;
  pid_t pid_ = 0;
  std::timed_mutex writing_;
  std::optional<File> input_;

  std::mutex mutex_;
  std::map<std::uint64_t, Pending*> pending_;
  std::uint64_t requests_ = 0;
  std::atomic<bool> has_ended_ = false;
  std::atomic<std::uint64_t> changes_ = 0;
  std::optional<File> exit_;
  std::jthread listener_;
};

}  // namespace sealbus::mcp
