#include "client/waiter.hpp"

#include <utility>

#include "base/codes.hpp"

namespace sealbus::client {
namespace {

thread_local Waiter* waiter_in_charge = nullptr;

}  // namespace

Waiter* Waiter::current() { return waiter_in_charge; }

Waiter::InCharge::InCharge(Waiter* waiter) : before_(std::exchange(waiter_in_charge, waiter)) {}
Waiter::InCharge::~InCharge() { waiter_in_charge = before_; }

Error cancelled_error() {
  return Error(code::cancelled("The wait was cancelled.",
                               "What was sent may still arrive or run. Check before you send it again."));
}

Cancellation::Cancellation(Connection& connection, const std::stop_token& stop) : stop_(stop) {
  if (!stop.stop_possible()) return;
  if (stop.stop_requested()) throw cancelled_error();
  on_stop_.emplace(stop, Wake{connection});
  in_charge_.emplace(static_cast<Waiter*>(this));
}

void Cancellation::Wake::operator()() const {
  const auto lock = connection.lock();
  connection.wake();
}

bool Cancellation::wait(Connection& connection, Connection::Lock& lock, Instant deadline,
                        const std::function<bool()>& is_done) {
  if (!connection.block(lock, deadline, [&] { return is_done() || stop_.stop_requested(); })) return false;
  if (!is_done()) throw cancelled_error();
  return true;
}

}  // namespace sealbus::client
