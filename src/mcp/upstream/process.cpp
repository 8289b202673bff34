#include "mcp/upstream/process.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "sealbus/error.hpp"
#include "transport/doorbell.hpp"

namespace sealbus::mcp {
namespace {

using namespace std::chrono_literals;

constexpr Duration exit_time = 2s;
/// For a short message that nobody waits on.
constexpr Duration write_time = 10s;
constexpr std::size_t logged_bytes = 16 * limits::kib;

void log(const Launch& launch, std::string_view line) {
  std::string text(line);
  launch.redact(text);
  spdlog::info("The server says: {}", printable(std::string_view(text).substr(0, logged_bytes)));
}

}  // namespace

Process::Process(const Launch& launch, std::function<void()> on_news)
    : launch_(launch), on_news_(std::move(on_news)) {
  auto input = Pipe::open();
  auto output = Pipe::open();
  auto errors = Pipe::open();
  ::fcntl(input.writer.descriptor(), F_SETFL, O_NONBLOCK);
  pid_ = launch.program().spawn(
      {input.reader.descriptor(), output.writer.descriptor(), errors.writer.descriptor()},
      launch.environment());
  input_.emplace(std::move(input.writer));
  // Its children may keep its output open after it has gone.
  exit_.emplace(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)));
  listener_ = std::jthread([this, from = std::move(output.reader), noise = std::move(errors.reader)] {
    try {
      listen(from, noise);
    } catch (const std::exception& error) {
      spdlog::error("Cannot read the server's output: {}", printable(error.what()));
    }
    {
      const std::lock_guard lock(mutex_);
      has_ended_ = true;
      for (const auto& [id, pending] : pending_) pending->answered.notify_one();
    }
    on_news_();
  });
}

Process::~Process() {
  {
    const std::lock_guard lock(writing_);
    input_.reset();
  }
  for (const int signal : {SIGTERM, SIGKILL}) {
    transport::wait_readable(exit_time, exit_->descriptor());
    ::kill(-pid_, signal);
  }
  kill();
  listener_.join();
  try {
    if (const auto failure = await_failure(pid_); !failure.empty()) spdlog::warn("The server {}", failure);
  } catch (const Error& error) {
    spdlog::warn("{}", error.what());
  }
}

void Process::kill() const {
  // It may have left its own group.
  for (const pid_t target : {-pid_, pid_}) ::kill(target, SIGKILL);
}

std::optional<json> Process::request(std::string_view method, std::string_view params, Duration timeout,
                                     const std::stop_token& stop) {
  const auto deadline = Clock::now() + timeout;
  Pending pending;
  std::unique_lock lock(mutex_);
  const auto id = ++requests_;
  const auto line =
      fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})", id, method, params);
  pending_[id] = &pending;
  lock.unlock();
  const bool is_sent = send(line, deadline);
  lock.lock();
  if (is_sent)
    pending.answered.wait_until(lock, stop, deadline, [&] { return pending.response || has_ended_; });
  pending_.erase(id);
  lock.unlock();
  if (is_sent && !pending.response && !has_ended_ && method != "initialize") {
    tell({{"jsonrpc", "2.0"}, {"method", "notifications/cancelled"}, {"params", {{"requestId", id}}}});
  }
  return std::move(pending.response);
}

void Process::tell(const json& message) { send(dump(message), Clock::now() + write_time); }

bool Process::send(std::string line, Clock::time_point deadline) {
  const std::unique_lock lock(writing_, deadline);
  if (!lock || !input_) return false;
  if (write_line(input_->descriptor(), std::move(line), deadline)) return true;
  // Half a line would run into the next.
  kill();
  return false;
}

void Process::listen(const File& output, const File& errors) {
  LineReader messages(output.descriptor(), limits::mcp_line_bytes);
  LineReader remarks(errors.descriptor(), limits::mib);
  int remarks_from = errors.descriptor();
  const auto read_remarks = [&] {
    if (!remarks.read()) remarks_from = -1;
    while (const auto line = remarks.next())
      log(launch_, line->is_too_long ? "(a very long line)" : line->text);
  };
  for (bool is_open = true; is_open;) {
    const auto [has_message, has_remark, has_exited] =
        transport::wait_readable(-1ms, output.descriptor(), remarks_from, exit_->descriptor());
    if (has_remark) read_remarks();
    // What it wrote last is still read, and its children are stopped so that this ends.
    if (has_exited) kill();
    is_open = has_message ? messages.read() : !has_exited;
    while (const auto line = messages.next()) {
      if (!take(*line)) return kill();
    }
  }
  // Its last words say why it ended.
  if (transport::wait_readable(0ms, remarks_from).front()) read_remarks();
}

bool Process::take(const LineReader::Line& line) {
  auto message = parse(line.text);
  if (message.is_object()) {
    take(std::move(message));
    return true;
  }
  if (!line.is_too_long && line.text.find("\"jsonrpc\"") == std::string_view::npos) {
    log(launch_, line.text);
    return true;
  }
  // There is no telling which call it answers, and that call would wait in vain.
  spdlog::error("The server wrote a message that is malformed, or over {} MiB",
                limits::mcp_line_bytes / limits::mib);
  return false;
}

void Process::take(json message) {
  const json id = member(message, "id");
  const auto method = text_in(message, "method");
  if (method == "notifications/tools/list_changed") {
    ++changes_;
    on_news_();
  } else if (method == "ping") {
    tell(result_for(id, json::object()));
  } else if (!method.empty() && !id.is_null()) {
    spdlog::warn("Refused the server's request {}", printable(method.substr(0, limits::name_bytes)));
    tell(error_for(id, Fault::unknown_method, "Sealbus passes on no requests from a server."));
  } else if (method.empty() && id.is_number_unsigned()) {
    launch_.redact(message);
    const std::lock_guard lock(mutex_);
    const auto waiting = pending_.find(id);
    if (waiting == pending_.end() || waiting->second->response) return;
    waiting->second->response.emplace(std::move(message));
    waiting->second->answered.notify_one();
  }
}

}  // namespace sealbus::mcp
