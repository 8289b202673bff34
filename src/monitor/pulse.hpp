#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <optional>
#include <thread>

#include "monitor/exposition.hpp"
#include "sealbus/command.hpp"

// The file through which a broker shows its metrics to processes that hold no key. It is in Prometheus's text
// format, is replaced whole, and is locked for as long as its writer lives.
namespace sealbus::monitor {

inline constexpr Duration pulse_interval = std::chrono::seconds(1);

inline std::filesystem::path pulse_file_in(const std::filesystem::path& data) {
  return data / "metrics.prom";
}

void write_heartbeat(Exposition& out);

/// Writes on a thread of its own, so the broker's loop never waits for the file.
class PulseWriter {
 public:
  explicit PulseWriter(std::filesystem::path path);
  PulseWriter(const PulseWriter&) = delete;
  /// Removes the file.
  ~PulseWriter();

  /// Replaces any text that has not been written yet. The first is written before it returns, or it throws.
  void publish(std::string text);

 private:
  void work(const std::stop_token& stop);
  void write(std::string_view text);

  std::filesystem::path path_;
  /// The last few stay locked, for a reader that opened one just before it was replaced.
  std::deque<File> locked_;
  std::mutex mutex_;
  std::condition_variable_any has_text_;
  std::optional<std::string> text_;
  std::jthread thread_;
};

struct Pulse {
  enum class State : std::uint8_t { ok, disk_full, stalled, down, following, joining };

  State state = State::down;
  /// With `sealbus_up` first. A broker that is down has no others.
  std::string metrics;

  [[nodiscard]] bool is_live() const { return state != State::stalled && state != State::down; }
  [[nodiscard]] bool is_ready() const { return state == State::ok || state == State::following; }
  [[nodiscard]] bool leads() const { return state == State::ok || state == State::disk_full; }
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] std::string_view explanation() const;
};

/// A heartbeat older than `max_age` means stalled. Throws if the file is there and cannot be read.
Pulse read_pulse(const std::filesystem::path& path, Duration max_age);

}  // namespace sealbus::monitor
