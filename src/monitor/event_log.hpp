#pragma once

#include <spdlog/async_logger.h>

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace sealbus::monitor {

using Level = spdlog::level::level_enum;

/// From now on each line of the process's log is one JSON object. Call it before any thread logs.
void log_as_json();

/// Writes a line at once. `fields`, an object, shows only in JSON, so `message` must stand alone.
void log_event(Level level, std::string_view event, std::string_view message, nlohmann::json fields);

/// Logs from a thread of its own and drops the oldest lines, so a stuck reader never holds up the broker.
class EventLog {
 public:
  EventLog();
  ~EventLog();

  void write(Level level, std::string_view event, std::string_view message, nlohmann::json fields);

 private:
  std::shared_ptr<spdlog::details::thread_pool> thread_;
  std::shared_ptr<spdlog::logger> logger_;
};

/// So many lines in all, of which one agent gets only a share, so that its noise does not hide the others.
class Ration {
 public:
  Ration(std::size_t total, std::size_t share) : total_(total), share_(share) {}

  bool allows(const std::string& agent);
  /// Starts afresh, and returns how many were refused.
  std::size_t renew();

 private:
  std::size_t total_;
  std::size_t share_;
  std::size_t used_ = 0;
  std::size_t refused_ = 0;
  std::map<std::string, std::size_t> used_by_;
};

}  // namespace sealbus::monitor
