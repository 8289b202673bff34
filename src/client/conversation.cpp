#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "client/connection.hpp"
#include "client/feed.hpp"

namespace sealbus::client {
namespace {

using namespace std::chrono_literals;
using Trouble = transport::Dialer::Trouble;

constexpr Duration shortest_redial_pause = 20ms;
constexpr Duration longest_redial_pause = 400ms;
constexpr Duration key_check_interval = 400ms;
/// A rotation tells the broker first and replaces the key file next.
constexpr Duration wait_for_new_key = 1s;
constexpr Duration longest_parting = 5s;

// With several addresses, silence is reason to look elsewhere.
constexpr Duration quiet_before_ping = 750ms;
constexpr Duration wait_for_pong = 1500ms;
constexpr Duration wait_for_welcome = 1s;
/// Each silent broker adds this to both waits, so that one which is merely slow is reached in the end.
constexpr Duration added_patience = 200ms;

std::string remedy_for_refused_key(std::string_view name) {
  if (name == broker_name)
    return "The broker's own key cannot connect. Use an agent's: see `sealbus agent list`.";
  if (name == operator_name) return "Use the latest keys/operator.key of this bus.";
  if (name.ends_with(identity::token_suffix)) return "Have an operator run `sealbus token new`.";
  return fmt::format("Have an operator look at `sealbus key list` and run `sealbus key rotate {}`.", name);
}

}  // namespace

void Connection::dial() {
  dialer_.emplace(key().key, itinerary_.stop().address, itinerary_.stop().server_key);
  last_heard_ = Clock::now();
  wire::Builder builder(64);
  transmit(wire::request(builder, fb::CreateHello(builder, wire::protocol_version, raw(stream_),
                                                  key().bus.successions.size(), key_.path().empty())));
}

void Connection::hang_up(Duration pause) {
  dialer_.reset();
  online_ = false;
  parting_.reset();
  long_frame_due_ = {};
  next_dial_ = Clock::now() + pause;
}

void Connection::change_key(Instant now) {
  lockout_.reset();
  lockout_pending_until_.reset();
  is_lapsed_ = false;
  renewal_due_ = Instant::max();
  auto card = key().bus;
  card.learn(opener_.card().successions);
  itinerary_.follow(card);
  opener_.follow(std::move(card));
  if (parting_) return;
  if (!online_ || feeds_.empty()) return hang_up({});
  // A command that the broker sent to a closed socket would count as lost, though it never ran.
  for (const auto& [number, feed] : feeds_) feed->withdraw_credit();
  ping();
  parting_ = {pings_, now + longest_parting};
  online_ = false;
}

void Connection::run_timers(Instant now) {
  if (now >= next_key_check_ || lockout_pending_until_) {
    next_key_check_ = now + key_check_interval;
    if (key_.refresh() || (online_ && opener_.is_crowded())) change_key(now);
  }
  if (parting_ && now >= parting_->deadline) hang_up({});
  if (lockout_ && lockout_pending_until_ && now >= *lockout_pending_until_ && !is_tending_) {
    lockout_pending_until_.reset();
    // Some of those may have arrived before the connection broke, so their counters are not used again.
    outbox_.fail(*lockout_);
    stream_ = Id::none;
    changed_.notify_all();
  }
  if (dialer_) watch_silence(now);
  if (!dialer_ && may_dial() && Clock::now() >= next_dial_) {
    try {
      dial();
    } catch (const Error&) {
      on_trouble(Trouble::nobody_there);
    }
  }
  if (online_ && now - last_ping_ >= limits::ping_interval) ping();

  next_timer_ = online_ || dialer_ ? next_key_check_ : std::max(next_dial_, now + shortest_redial_pause);
  for (const auto& [number, feed] : feeds_) next_timer_ = std::min(next_timer_, feed->run_timers(now));
}

void Connection::watch_silence(Instant now) {
  const auto heard = std::max(last_heard_, long_frame_due_);
  if (!itinerary_.has_choice()) {
    if (now - heard > limits::silence) hang_up({});
    return;
  }
  // Only an unanswered ping counts: it may be this process that was paused.
  if (online_ && last_ping_ <= heard) {
    if (now - heard >= quiet_before_ping) ping();
    return;
  }
  const Duration patience =
      (online_ ? wait_for_pong : wait_for_welcome) + static_cast<int>(silent_brokers_) * added_patience;
  if (parting_ || now - (online_ ? last_ping_ : heard) < std::min(patience, limits::handshake)) return;
  ++silent_brokers_;
  trouble_ = Trouble::hung_up;
  try_elsewhere();
}

bool Connection::may_dial() const {
  // A key that the broker does not know may yet be enrolled. One that expired or was revoked never returns.
  return !lockout_ || (!lockout_pending_until_ && code::key_refused == lockout_->code());
}

void Connection::ping() {
  last_ping_ = Clock::now();
  ++pings_;
  for (const auto& [number, feed] : feeds_) feed->before_ping(pings_);
  wire::Builder builder(64);
  send(builder, fb::CreatePing(builder, pings_));
}

void Connection::on_trouble(Trouble trouble) {
  trouble_ = trouble;
  turned_away_.reset();
  was_refused_ = was_refused_ || trouble == Trouble::key_refused;
  if (!online_) return try_elsewhere();
  itinerary_.start_over();
  hang_up(shortest_redial_pause);
}

void Connection::try_elsewhere() {
  if (itinerary_.advance()) return hang_up({});
  if (!std::exchange(was_refused_, false)) {
    redial_pause_ = std::clamp(2 * redial_pause_, shortest_redial_pause, longest_redial_pause);
    return hang_up(redial_pause_);
  }
  if (lockout_) return hang_up(wait_for_new_key);
  const auto remedy = remedy_for_refused_key(name_);
  const auto key_name = fmt::format("key {} of {}", to_string(key().key.id()), name_);
  lock_out(Error(
      identity::has_passed(key().expires, wall_clock())
          ? code::key_expired(fmt::format("The {} expired at {}.", key_name, format_time(key().expires)),
                              remedy)
          : code::key_refused(
                fmt::format("The broker refused {}: it is unknown, revoked or expired.", key_name), remedy)));
}

void Connection::lock_out(Error error) {
  hang_up({});
  is_lapsed_ = false;
  lockout_ = std::move(error);
  lockout_pending_until_ = Clock::now() + (stream_ == Id::none ? 0ms : wait_for_new_key);
}

void Connection::on_frame(const wire::Buffer& frame) {
  const auto* response = wire::read_response(frame);
  if (response == nullptr) return on_trouble(Trouble::hung_up);
  const auto with_feed = [this](std::uint32_t number, auto act) {
    if (const auto feed = feeds_.find(number); feed != feeds_.end()) act(*feed->second);
  };

  if (const auto* delivery = response->body_as_Delivery()) {
    opener_.learn(*delivery->goods());
    with_feed(delivery->feed(), [&](Feed& feed) { feed.on_delivery(frame); });
  } else if (response->body_as_Receipts() != nullptr) {
    if (const auto flight = outbox_.on_receipts(frame)) on_landing(*flight);
  } else if (response->body_as_Reply() != nullptr) {
    on_reply(frame);
  } else if (const auto* answer = response->body_as_Answer()) {
    if (answer->goods() != nullptr) opener_.learn(*answer->goods());
    outbox_.on_answer(frame);
  } else if (const auto* pong = response->body_as_Pong()) {
    on_pong(*pong);
  } else if (response->body_as_Reset() != nullptr) {
    resetter_.on_asked();
  } else if (const auto* welcome = response->body_as_Welcome()) {
    on_welcome(*welcome);
  } else if (const auto* subscribed = response->body_as_Subscribed()) {
    with_feed(subscribed->feed(), [&](Feed& feed) { feed.on_subscribed(Id{subscribed->from()}); });
  } else if (const auto* refusal = response->body_as_Refusal(); refusal->feed() != 0) {
    with_feed(refusal->feed(), [&](Feed& feed) {
      feed.on_refusal(Error(wire::unpack(refusal->denial()), Id{refusal->id()}));
    });
  } else {
    on_refusal(*refusal);
  }
}

void Connection::on_welcome(const fb::Welcome& welcome) {
  if (std::exchange(stream_, Id{welcome.stream()}) == Id::none) outbox_.start_stream();
  default_type_ = welcome.default_type() == fb::Type::user_request ? Type::user_request : Type::agent_result;
  closed_topics_.clear();
  for (const auto& topic : wire::unpack(welcome.closed_topics())) note_closed_topic(topic);
  online_ = true;
  lockout_.reset();
  trouble_.reset();
  turned_away_.reset();
  itinerary_.arrive();
  is_lapsed_ = false;
  opener_.make_room();
  on_key_news(welcome.keys());
  was_refused_ = false;
  silent_brokers_ = 0;
  redial_pause_ = {};
  // Results go first: a feed that resumes without its command would have that declared lost.
  outbox_.resend();
  resetter_.offer();
  for (const auto& [number, feed] : feeds_) feed->subscribe();
  for (const auto& [call, awaited] : awaited_) send_await(call, false);
  last_ping_ = last_heard_;
  if (pongs_ < pings_) ping();
}

void Connection::on_pong(const fb::Pong& pong) {
  on_key_news(pong.keys());
  if (pong.number() != 0) long_frame_due_ = {};
  long_frame_due_ = std::max(long_frame_due_, Clock::now() + wire::time_to_carry(pong.long_frame()));
  pongs_ = std::max(pongs_, pong.number());
  for (const auto& [number, feed] : feeds_) feed->on_pong(pong.number());
  if (parting_ && pongs_ >= parting_->ping) hang_up({});
}

void Connection::on_landing(const Flight& flight) {
  for (const auto& [index, waiter] : flight.calls) {
    const auto& stamp = flight.stamp(index);
    if (stamp.verdict() == fb::Verdict::denied) continue;
    const Id call = stamp.joined() != 0 ? Id{stamp.joined()} : flight.id(index);
    if (const auto awaited = waiter.lock()) {
      awaited->call = call;
      awaited_.emplace(call, awaited);
    } else if (!awaited_.contains(call)) {
      send_await(call, true);
    }
  }
}

void Connection::on_reply(const wire::Buffer& frame) {
  const auto& reply = *frame.root<fb::Response>().body_as_Reply();
  if (reply.goods() != nullptr) opener_.learn(*reply.goods());
  const auto [first, end] = awaited_.equal_range(Id{reply.call()});
  for (auto waiter = first; waiter != end; ++waiter) waiter->second->reply = frame;
  awaited_.erase(first, end);
}

std::shared_ptr<Awaited> Connection::await(Id call) {
  send_await(call, false);
  return awaited_.emplace(call, std::make_shared<Awaited>(Awaited{call}))->second;
}

void Connection::abandon(const std::shared_ptr<Awaited>& awaited) {
  if (awaited->reply) return;
  const bool was_waiting =
      std::erase_if(awaited_, [&](const auto& waiter) { return waiter.second == awaited; }) > 0;
  if (was_waiting && !awaited_.contains(awaited->call)) send_await(awaited->call, true);
}

void Connection::send_await(Id call, bool cancel) {
  wire::Builder builder(64);
  send(builder, fb::CreateAwait(builder, raw(call), cancel));
}

void Connection::on_refusal(const fb::Refusal& refusal) {
  // It is about the old key, or will come again on the new connection.
  if (parting_) return hang_up({});
  Error error(wire::unpack(refusal.denial()), Id{refusal.id()});
  const auto is_one_of = [&](auto... codes) { return ((codes == error.code()) || ...); };
  if (is_one_of(code::key_lapsed)) return on_lapse();
  if (is_one_of(code::key_expired, code::key_revoked, code::unsupported_version))
    return lock_out(std::move(error));
  if (is_one_of(code::not_connected)) return online_ ? hang_up({}) : on_trouble(Trouble::hung_up);
  if (!online_ && is_one_of(code::quota_reached, code::disk_full)) {
    turned_away_ = std::move(error);
    return hang_up(longest_redial_pause);
  }
  hang_up({});
  outbox_.fail(error);
  if (!is_one_of(code::disk_full)) stream_ = Id::none;
}

}  // namespace sealbus::client
