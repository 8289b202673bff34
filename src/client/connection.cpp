#include "client/connection.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "client/feed.hpp"
#include "client/waiter.hpp"
#include "identity/key_editor.hpp"

namespace sealbus::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration keeper_interval = 500ms;

Error closed_error() {
  return Error(code::closed("The client has been closed.",
                            "Keep it open for as long as it or its subscriptions are in use."));
}

template <typename Action>
class OnExit {
 public:
  explicit OnExit(Action action) : action_(std::move(action)) {}
  OnExit(const OnExit&) = delete;
  ~OnExit() { action_(); }

 private:
  Action action_;
};

}  // namespace

Instant after(std::optional<Duration> timeout) {
  return Clock::now() + std::min(timeout.value_or(Duration::max()), limits::longest_duration);
}

Connection::Connection(identity::KeyWatcher watched, const ConnectOptions& options)
    : key_(std::move(watched)),
      options_(options),
      name_(key().name),
      itinerary_(key().bus, options.address),
      opener_(key().bus) {
  auto held = lock();
  if (!key_.path().empty() && identity::KeyEditor::has_staged(key_.path())) tend_key(held);
  if (!dialer_ && !online_ && !itinerary_.has_choice()) dial();
  await_welcome(held);
  // Here rather than in the keeper, so that a program which runs only for moments renews too.
  for (const auto deadline = after(limits::handshake); has_key_chore() && Clock::now() < deadline;
       await_welcome(held))
    tend_key(held);
  if (!online_) throw turned_away_.value_or(no_broker_error());
  keeper_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
}

void Connection::await_welcome(Lock& lock) {
  const auto has_answer = [this] { return online_ || turned_away_ || has_key_chore(); };
  // A broker that is slow to shake hands gets longer than one that is not there.
  if (!wait(lock, after(options_.patience), has_answer)) {
    wait(lock, after(limits::handshake),
         [&] { return has_answer() || (!dialer_ && !itinerary_.is_mid_round() && !is_lapsed_); });
  }
}

void Connection::end_feeds(Lock& lock, Duration patience) {
  for (const auto& [number, feed] : feeds_) feed->end_with(closed_error());
  try {
    if (!feeds_.empty()) synchronize(lock, after(patience));
  } catch (const Error&) {
    // The broker will deliver again whatever it has not heard about.
  }
}

void Connection::shut_down(Duration patience) {
  {
    auto held = lock();
    end_feeds(held, patience);
    if (std::exchange(is_shut_down_, true)) return;
    keeper_.request_stop();
    keeper_wanted_.notify_one();
    wake();
    changed_.wait(held, [this] { return !is_driven_; });
    hang_up({});
  }
  keeper_.join();
  resetter_.join();
}

void Connection::keep(const std::stop_token& stop) {
  auto held = lock();
  while (!stop.stop_requested()) {
    monitor_signalled_ = true;
    catch_up();
    if (has_key_chore()) {
      tend_key(held);
    } else if (needs_driver() && !is_driven_) {
      drive(
          held, after(keeper_interval),
          [&] { return !needs_driver() || has_key_chore() || stop.stop_requested(); }, true);
    } else {
      keeper_wanted_.wait_until(held,
                                std::min(after(keeper_interval),
                                         online_ ? std::max(renewal_due_, next_key_chore_) : Instant::max()));
    }
  }
}

bool Connection::needs_driver() const {
  return online_ ? outbox_.has_unsent() : !lockout_ || lockout_pending_until_;
}

bool Connection::wait(Lock& lock, Instant deadline, const std::function<bool()>& is_done) {
  auto* waiter = Waiter::current();
  return waiter != nullptr ? waiter->wait(*this, lock, deadline, is_done) : block(lock, deadline, is_done);
}

bool Connection::block(Lock& lock, Instant deadline, const std::function<bool()>& is_done) {
  const bool done = drive(lock, deadline, is_done, false);
  if (needs_driver() && !is_driven_) keeper_wanted_.notify_one();
  return done;
}

bool Connection::doze(Lock& lock, Instant deadline, const std::function<bool()>& is_done) {
  if (Waiter::current() != nullptr) return wait(lock, deadline, is_done);
  Dozer dozer{is_done};
  const bool done = drive(lock, deadline, is_done, false, &dozer);
  if (needs_driver() && !is_driven_) keeper_wanted_.notify_one();
  return done;
}

void Connection::spread_news() {
  changed_.notify_all();
  for (Dozer* dozer : dozers_) {
    if (dozer->is_done()) dozer->woken.notify_one();
  }
}

void Connection::hand_over() {
  if (!is_driven_ && !dozers_.empty()) dozers_.back()->woken.notify_one();
}

bool Connection::drive(Lock& lock, Instant deadline, const std::function<bool()>& is_done, bool for_keeper,
                       Dozer* dozer) {
  const OnExit leaving([this] { hand_over(); });
  while (!is_done()) {
    catch_up();
    if (is_done()) break;
    if (!for_keeper && is_shut_down_) throw closed_error();
    if (!for_keeper && lockout_ && !lockout_pending_until_) throw Error(*lockout_);
    if (Clock::now() >= deadline) return false;
    if (is_driven_) {
      if (dozer != nullptr) dozers_.push_back(dozer);
      (dozer != nullptr ? dozer->woken : changed_).wait_until(lock, deadline);
      std::erase(dozers_, dozer);
    } else {
      sleep_on_socket(lock, std::min(deadline, next_timer_));
    }
  }
  return true;
}

void Connection::sleep_on_socket(Lock& lock, Instant until) {
  // Looking at a condition may have sent something, and with it swallowed the socket's signal.
  if (std::exchange(has_sent_, false) && dialer_ && dialer_->has_input()) return;
  const auto timeout = std::max(std::chrono::ceil<Duration>(until - Clock::now()), 0ms);
  const int frames = dialer_ ? dialer_->frames_descriptor() : -1;
  const int trouble = dialer_ ? dialer_->trouble_descriptor() : -1;
  is_driven_ = true;
  lock.unlock();
  const auto [has_frames, has_trouble, rung] =
      transport::wait_readable(timeout, frames, trouble, doorbell_.descriptor());
  lock.lock();
  is_driven_ = false;
  monitor_signalled_ = monitor_signalled_ || has_trouble;
  if (rung) doorbell_.reset();
  // The others run once this thread has caught up and lets go of the lock. One may have to take over.
  changed_.notify_all();
}

void Connection::catch_up() {
  if (is_driven_ || is_shut_down_) return;
  const auto now = Clock::now();
  // Read the trouble first and act on it last: frames that came before it still count.
  const auto trouble =
      std::exchange(monitor_signalled_, false) && dialer_ ? dialer_->trouble() : std::nullopt;
  bool has_news = trouble.has_value();
  while (const auto frame = dialer_ ? dialer_->receive() : std::nullopt) {
    last_heard_ = now;
    has_news = true;
    on_frame(*frame);
  }
  has_sent_ = false;
  if (trouble && dialer_) on_trouble(*trouble);
  run_timers(now);
  if (has_news) spread_news();
}

void Connection::wake() {
  spread_news();
  if (is_driven_) doorbell_.ring();
}

void Connection::transmit(const wire::Buffer& frame) {
  if (frame.bytes().size() > limits::unannounced_bytes) {
    wire::Builder builder(64);
    dialer_.value().send(wire::request(builder, fb::CreatePing(builder, 0, frame.bytes().size())));
  }
  dialer_.value().send(frame);
  has_sent_ = true;
  if (is_driven_ && dialer_.value().has_input()) doorbell_.ring();
}

void Connection::synchronize(Lock& lock, Instant deadline, bool through_outage) {
  // Every later ping is as good, and one follows each Welcome.
  ping();
  wait(lock, deadline,
       [&, number = pings_] { return pongs_ >= number || (!online_ && !parting_ && !through_outage); });
}

Ticket Connection::submit(Lock& lock, const wire::Draft& draft, std::string_view payload, bool pipelined,
                          Duration patience) {
  const auto is_ready = [this] {
    return stream_ != Id::none && outbox_.has_room() && !lockout_ && !is_shut_down_;
  };
  if (!is_ready() && !wait(lock, after(patience), is_ready)) {
    throw timeout_error("room to send", "The message was not sent. Try again.");
  }
  // Whether this message must gather with others depends on receipts that may already be here.
  if (pipelined && !outbox_.has_unsent() && outbox_.last()) {
    catch_up();
    if (!is_ready()) return submit(lock, draft, payload, pipelined, patience);
  }
  auto ticket = outbox_.add(draft, payload, pipelined);
  if (pipelined && ticket.index == 0 && needs_driver()) keeper_wanted_.notify_one();
  return ticket;
}

std::uint32_t Connection::add_feed(Feed& feed) {
  feeds_[++feeds_made_] = &feed;
  return feeds_made_;
}

Error Connection::no_broker_error() const {
  const auto shown = itinerary_.shown();
  if (trouble_ == transport::Dialer::Trouble::nobody_there) {
    return Error(code::no_broker(fmt::format("No broker is listening at {}.", shown),
                                 "Start one with `sealbus serve`, or correct `address` in the key file."));
  }
  return Error(code::no_broker(fmt::format("What listens at {} does not answer as this bus's broker.", shown),
                               "Check that `sealbus serve` is running there, and that the key file is from "
                               "the same bus. If the broker's key was retired, run `sealbus key update`."));
}

Error Connection::timeout_error(std::string_view what, std::string_view remedy, Id id) const {
  if (turned_away_) {
    const auto& why = turned_away_->denial();
    return Error(code::timed_out(fmt::format("Timed out waiting for {}. {}", what, why.reason), why.remedy),
                 id);
  }
  const auto reason = online_ ? fmt::format("Timed out waiting for {}.", what)
                              : fmt::format("Timed out waiting for {}: the broker at {} cannot be reached.",
                                            what, itinerary_.shown());
  return Error(code::timed_out(reason, std::string(remedy)), id);
}

}  // namespace sealbus::client
