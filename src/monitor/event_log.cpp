#include "monitor/event_log.hpp"

#include <spdlog/async.h>
#include <spdlog/formatter.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"

namespace sealbus::monitor {
namespace {

using nlohmann::json;

/// In JSON, the lines of loggers with this name are objects already.
constexpr std::string_view events_name = "events";
constexpr std::size_t queued_lines = 1024;

bool is_json = false;

std::string_view view_of(spdlog::string_view_t text) { return {text.data(), text.size()}; }

std::string ascii(const json& object) { return object.dump(-1, ' ', true, json::error_handler_t::replace); }

class JsonFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& line, spdlog::memory_buf_t& out) override {
    const auto payload = view_of(line.payload);
    const auto object = view_of(line.logger_name) == events_name
                            ? std::string(payload)
                            : ascii({{"event", "note"}, {"message", payload}});
    fmt::format_to(std::back_inserter(out), "{{\"time\":\"{}\",\"level\":\"{}\",{}\n",
                   format_time(std::chrono::floor<Duration>(line.time)),
                   view_of(spdlog::level::to_string_view(line.level)), object.substr(1));
  }
  [[nodiscard]] std::unique_ptr<formatter> clone() const override {
    return std::make_unique<JsonFormatter>();
  }
};

std::string line_of(std::string_view event, std::string_view message, json fields) {
  if (!is_json) return printable(message);
  fields.update({{"event", event}, {"message", message}});
  return ascii(fields);
}

}  // namespace

void log_as_json() {
  is_json = true;
  spdlog::set_formatter(std::make_unique<JsonFormatter>());
}

void log_event(Level level, std::string_view event, std::string_view message, json fields) {
  spdlog::default_logger()
      ->clone(std::string(events_name))
      ->log(level, "{}", line_of(event, message, std::move(fields)));
}

EventLog::EventLog() : thread_(std::make_shared<spdlog::details::thread_pool>(queued_lines, 1)) {
  const auto& sinks = spdlog::default_logger()->sinks();
  logger_ = std::make_shared<spdlog::async_logger>(std::string(events_name), sinks.begin(), sinks.end(),
                                                   thread_, spdlog::async_overflow_policy::overrun_oldest);
}

EventLog::~EventLog() = default;

void EventLog::write(Level level, std::string_view event, std::string_view message, json fields) {
  logger_->log(level, "{}", line_of(event, message, std::move(fields)));
}

bool Ration::allows(const std::string& agent) {
  const bool allowed = used_ < total_ && used_by_[agent]++ < share_;
  ++(allowed ? used_ : refused_);
  return allowed;
}

std::size_t Ration::renew() {
  used_ = 0;
  used_by_.clear();
  return std::exchange(refused_, 0);
}

}  // namespace sealbus::monitor
