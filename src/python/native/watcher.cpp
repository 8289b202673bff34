#include "python/native/watcher.hpp"

#include <algorithm>
#include <utility>

namespace sealbus::python {

Watcher::~Watcher() {
  if (!connection_) return;
  {
    const auto lock = connection_->lock();
    is_stopping_ = must_look_ = true;
    wanted_.notify_one();
    connection_->wake();
  }
  thread_.join();
}

std::vector<Watcher::Token> Watcher::take_due() {
  if (!connection_) return {};
  const auto lock = connection_->lock();
  doorbell_.reset();
  return std::exchange(due_, {});
}

void Watcher::watch(client::Connection& connection, Token token, client::Instant deadline,
                    const std::function<bool()>& is_done) {
  if (!connection_) {
    connection_ = connection.shared_from_this();
    thread_ = std::thread([this] { run(); });
  }
  watched_[token] = {deadline, &is_done};
  wanted_.notify_one();
  if (deadline >= next_deadline_) return;
  next_deadline_ = deadline;
  must_look_ = true;
  connection.wake();
}

void Watcher::run() {
  auto lock = connection_->lock();
  const auto has_news = [this] {
    return must_look_ ||
           std::ranges::any_of(watched_, [](const auto& entry) { return (*entry.second.is_done)(); });
  };
  for (;;) {
    wanted_.wait(lock, [this] { return is_stopping_ || !watched_.empty(); });
    if (is_stopping_) return;
    must_look_ = false;
    try {
      connection_->block(lock, next_deadline_, has_news);
      collect(false);
    } catch (const std::exception&) {
      // Each operation meets the same error for itself.
      collect(true);
    }
  }
}

void Watcher::collect(bool all) {
  const auto now = client::Clock::now();
  next_deadline_ = client::Instant::max();
  std::erase_if(watched_, [&](const auto& entry) {
    const bool is_due = all || now >= entry.second.deadline || (*entry.second.is_done)();
    if (is_due) {
      due_.push_back(entry.first);
    } else {
      next_deadline_ = std::min(next_deadline_, entry.second.deadline);
    }
    return is_due;
  });
  if (!due_.empty()) doorbell_.ring();
}

}  // namespace sealbus::python
