#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <thread>

#include "sealbus/client.hpp"

namespace sealbus::mcp {

/// The threads that take tools' commands. A tool gets one more whenever all of its own are busy, and keeps
/// it.
class Crew {
 public:
  /// Stops `stop` if the connection fails for good, and winds down when anyone does.
  Crew(Client& client, std::size_t jobs, OutcomeHandler handler, std::stop_source stop);

  /// Does nothing if the tool is being served.
  void serve(const std::string& tool);
  /// Waits for the commands in hand, and throws what stopped the crew, if anything did.
  void finish();
  ~Crew();

 private:
  struct Team {
    std::size_t threads = 0;
    std::size_t busy = 0;
  };

  /// Needs the lock.
  void hire(const std::string& tool);
  void work(const std::string& tool);
  void join();

  Client& client_;
  std::size_t jobs_;
  OutcomeHandler handler_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::map<std::string, Team> teams_;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace sealbus::mcp
