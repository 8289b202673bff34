#include "monitor/pulse.hpp"

#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "base/clock.hpp"
#include "base/codes.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "monitor/exposition.hpp"

namespace sealbus::monitor {
namespace {

constexpr std::size_t locked_files = 4;
constexpr std::string_view first_words = "# HELP sealbus_";

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> state_words = {
    {{"ok", "The broker is serving."},
     {"disk_full", "The broker refuses new messages until its disk has more room."},
     {"stalled", "The broker is running, but its heartbeat has stopped."},
     {"down", "No broker is serving."},
     {"following", "The broker follows its cluster's log, and could take over."},
     {"joining", "The broker is catching up with its cluster's log, or cannot use the database."}}};

double gauge_in(const std::string& metrics, std::string_view name) {
  const auto line = fmt::format("\nsealbus_{} ", name);
  const auto found = metrics.find(line);
  return found == std::string::npos ? 0 : std::strtod(metrics.c_str() + found + line.size(), nullptr);
}

/// Nothing unless a broker holds it.
std::optional<std::string> read_if_locked(const std::filesystem::path& path) {
  const File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file.descriptor() < 0 && errno != ENOENT) throw_io_error("read", path);
  if (file.descriptor() < 0 || ::flock(file.descriptor(), LOCK_SH | LOCK_NB) == 0) return std::nullopt;
  return file.read();
}

/// A mistyped path must not cost a policy or a key.
void require_replaceable(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  if (!fs::exists(path)) return;
  if (fs::is_regular_file(path) && !read_if_locked(path)) {
    // After a power cut it may be empty or zeros.
    const auto text = read_file(path, limits::policy_bytes);
    if (text.empty() || text.front() == '\0' || text.starts_with(first_words)) return;
  }
  throw Error(code::already_exists(
      fmt::format("{} is another broker's, or holds something other than metrics.", printable(path.string())),
      "Give --metrics-file another path."));
}

}  // namespace

void write_heartbeat(Exposition& out) {
  out.gauge("heartbeat_timestamp_seconds", "When the broker's loop made this snapshot.",
            std::chrono::duration<double>(wall_clock().time_since_epoch()).count());
}

PulseWriter::PulseWriter(std::filesystem::path path) : path_(std::move(path)) { require_replaceable(path_); }

PulseWriter::~PulseWriter() {
  thread_ = {};
  ::unlink(path_.c_str());
}

void PulseWriter::publish(std::string text) {
  if (!thread_.joinable()) {
    write(text);
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    return;
  }
  const std::scoped_lock lock(mutex_);
  text_ = std::move(text);
  has_text_.notify_one();
}

void PulseWriter::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (bool has_warned = false; has_text_.wait(lock, stop, [this] { return text_.has_value(); });
       lock.lock()) {
    const auto text = std::exchange(text_, std::nullopt).value();
    lock.unlock();
    try {
      write(text);
      has_warned = false;
    } catch (const Error& error) {
      if (!std::exchange(has_warned, true)) spdlog::warn("{}", error.what());
    }
  }
}

// Not synced: after a crash it means nothing.
void PulseWriter::write(std::string_view text) {
  const auto draft = path_.string() + ".new";
  ::unlink(draft.c_str());
  File file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (file.descriptor() < 0 || ::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0)
    throw_io_error("create", draft);
  file.write(text);
  if (::rename(draft.c_str(), path_.c_str()) != 0) throw_io_error("replace", path_);
  locked_.push_back(std::move(file));
  if (locked_.size() > locked_files) locked_.pop_front();
}

std::string_view Pulse::name() const { return state_words.at(static_cast<std::size_t>(state)).first; }
std::string_view Pulse::explanation() const { return state_words.at(static_cast<std::size_t>(state)).second; }

Pulse read_pulse(const std::filesystem::path& path, Duration max_age) {
  Pulse pulse;
  const auto metrics = read_if_locked(path);
  if (metrics) {
    const std::chrono::duration<double> beat(gauge_in(*metrics, "heartbeat_timestamp_seconds"));
    pulse.state = gauge_in(*metrics, "disk_full") > 0 ? Pulse::State::disk_full : Pulse::State::ok;
    if (metrics->find("\nsealbus_cluster_leader 0") != std::string::npos)
      pulse.state = gauge_in(*metrics, "cluster_ready") > 0 ? Pulse::State::following : Pulse::State::joining;
    if (std::chrono::abs(wall_clock().time_since_epoch() - beat) > max_age)
      pulse.state = Pulse::State::stalled;
  }
  Exposition out;
  out.gauge("up", "Whether a broker is serving and its heartbeat is fresh.", pulse.is_live() ? 1 : 0);
  pulse.metrics = out.take() + metrics.value_or("");
  return pulse;
}

}  // namespace sealbus::monitor
