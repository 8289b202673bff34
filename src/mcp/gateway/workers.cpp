#include "mcp/gateway/workers.hpp"

#include "base/limits.hpp"

namespace sealbus::mcp {

Workers::~Workers() {
  std::unique_lock lock(mutex_);
  auto open = open_;
  lock.unlock();
  for (auto& [id, stop] : open) stop.request_stop();
}

Workers::Admission Workers::start(const std::string& id, Job job) {
  {
    const std::lock_guard lock(mutex_);
    if (open_.contains(id)) return Admission::id_in_use;
    if (open_.size() >= limits::mcp_requests) return Admission::full;
    if (open_.size() >= threads_.size())
      threads_.emplace_back([this](const std::stop_token& leave) { work(leave); });
    open_.try_emplace(id);
    queue_.emplace_back(id, std::move(job));
  }
  has_work_.notify_one();
  return Admission::started;
}

void Workers::cancel(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found = open_.find(id);
  if (found == open_.end()) return;
  auto stop = found->second;
  lock.unlock();
  stop.request_stop();
}

void Workers::await_idle(Duration patience) {
  std::unique_lock lock(mutex_);
  is_idle_.wait_for(lock, patience, [this] { return open_.empty(); });
}

void Workers::work(const std::stop_token& leave) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, leave, [this] { return !queue_.empty(); })) {
    const auto [id, job] = std::move(queue_.front());
    queue_.pop_front();
    const auto stop = open_.at(id).get_token();
    lock.unlock();
    auto answer = job(stop);
    const bool is_wanted = !stop.stop_requested();
    // The client may use the id again as soon as it has the answer.
    lock.lock();
    open_.erase(id);
    lock.unlock();
    if (is_wanted) deliver_(std::move(answer));
    is_idle_.notify_all();
    lock.lock();
  }
}

}  // namespace sealbus::mcp
