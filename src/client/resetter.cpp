#include "client/resetter.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "client/exchange.hpp"
#include "client/feed.hpp"
#include "sealbus/client.hpp"

namespace sealbus {

void Client::on_reset(std::function<void()> forget) {
  if (!forget) throw Error(code::invalid_input("The reset hook is empty.", "Pass a function."));
  auto lock = connection_->lock();
  connection_->resetter().set_hook(std::move(forget));
  connection_->synchronize(lock, client::after(std::chrono::seconds(30)));
}

namespace client {

void Resetter::set_hook(std::function<void()> hook) {
  hook_ = std::move(hook);
  offer();
}

void Resetter::offer() {
  if (!hook_) return;
  wire::Builder builder(64);
  connection_.send(builder, fb::CreateOfferReset(builder));
}

void Resetter::on_asked() {
  is_asked_ = true;
  if (!hook_ || std::exchange(is_running_, true)) return;
  if (thread_.joinable()) thread_.join();
  // The hook may destroy the client.
  thread_ = std::thread([this, alive = connection_.shared_from_this()] { run(); });
}

void Resetter::join() {
  if (!thread_.joinable()) return;
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void Resetter::run() {
  auto lock = connection_.lock();
  while (std::exchange(is_asked_, false)) {
    is_pausing_ = true;
    lock.unlock();
    try {
      reset();
    } catch (const Error&) {
      // The agent stays tainted. If the broker is still waiting, it asks again on the next connection.
    }
    lock.lock();
    is_pausing_ = false;
    for (const auto& [number, feed] : connection_.feeds()) feed->resume();
  }
  is_running_ = false;
}

// The broker forgets only what it handed over before `reset.begin`. Messages that were queued for sending go
// out before `reset.end`, since a stream keeps its order, and so they are judged with the old taint.
void Resetter::reset() {
  const SendOptions patient{.timeout = limits::longest_duration};
  empty_feeds();
  order(connection_, "reset.begin", "{}", patient);
  auto lock = connection_.lock();
  const auto hook = hook_;
  lock.unlock();
  bool has_failed = false;
  try {
    hook();
  } catch (...) {
    has_failed = true;
  }
  order(connection_, "reset.end", has_failed ? R"({"failed":true})" : "{}", patient);
}

/// What the SDK holds and the program has not seen would reach the new context with its taint forgotten.
void Resetter::empty_feeds() {
  auto lock = connection_.lock();
  const auto& feeds = connection_.feeds();
  for (const auto& [number, feed] : feeds) feed->withdraw_credit();
  connection_.synchronize(lock, after(std::nullopt), true);
  for (const auto& [number, feed] : feeds) feed->give_back_messages();
  // A command cannot be given back, but only a thread that is waiting for one asks for it.
  const auto is_empty = [&] {
    return std::ranges::none_of(feeds, [](const auto& feed) { return feed.second->has_unread(); });
  };
  while (!connection_.wait(lock, after(std::chrono::milliseconds(20)), is_empty)) {
  }
}

}  // namespace client
}  // namespace sealbus
