#include "mcp/upstream/crew.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "base/codes.hpp"

namespace sealbus::mcp {

Crew::Crew(Client& client, std::size_t jobs, OutcomeHandler handler, std::stop_source stop)
    : client_(client), jobs_(jobs), handler_(std::move(handler)), stop_(std::move(stop)) {}

Crew::~Crew() { join(); }

void Crew::serve(const std::string& tool) {
  const std::lock_guard lock(mutex_);
  if (teams_[tool].threads == 0) hire(tool);
}

void Crew::finish() {
  join();
  if (failure_) std::rethrow_exception(failure_);
}

void Crew::join() {
  stop_.request_stop();
  std::unique_lock lock(mutex_);
  const auto leaving = std::exchange(threads_, {});
  lock.unlock();
}

void Crew::hire(const std::string& tool) {
  if (stop_.stop_requested()) return;
  threads_.emplace_back([this, tool] { work(tool); });
  ++teams_[tool].threads;
}

void Crew::work(const std::string& tool) {
  const auto run = [&](const Command& command) {
    std::unique_lock lock(mutex_);
    auto& team = teams_[tool];
    if (team.busy + 1 == team.threads && team.threads < jobs_) hire(tool);
    ++team.busy;
    lock.unlock();
    auto outcome = handler_(command);
    lock.lock();
    --team.busy;
    return outcome;
  };
  std::exception_ptr failure;
  try {
    client_.execute(tool, run, stop_.get_token());
  } catch (const Error& error) {
    // A reload that takes one tool away leaves the others.
    if (code::not_executor != error.code()) failure = std::current_exception();
    spdlog::warn("No longer serving {}: {}", tool, error.what());
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  {
    const std::lock_guard lock(mutex_);
    --teams_[tool].threads;
    if (!failure_) failure_ = failure;
  }
  if (failure) stop_.request_stop();
}

}  // namespace sealbus::mcp
