#include "client/feed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration lookahead = 100ms;
constexpr Duration ack_delay = 10ms;
constexpr Duration overdue_check_interval = 100ms;
constexpr Duration subscribe_timeout = 30s;
constexpr Duration close_timeout = 3s;

const fb::Delivery& delivery_in(const wire::Buffer& frame) {
  return *frame.root<fb::Response>().body_as_Delivery();
}

wire::Offset<flatbuffers::Vector<const fb::Run*>> pack(wire::Builder& builder, const wire::Runs& runs) {
  return runs.empty() ? 0 : builder.CreateVectorOfStructs(runs);
}

void append_ids(wire::Runs& runs, const fb::Bundle& bundle) {
  for (const auto* parcel : *bundle.parcels()) {
    for (const auto leaf : *parcel->leaves()) wire::append(runs, Id{parcel->first_id() + leaf});
  }
  for (const auto* reference : *bundle.references()) wire::append(runs, Id{reference->binding()->id()});
}

class Counted {
 public:
  explicit Counted(std::size_t& count) : count_(++count) {}
  Counted(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  std::size_t& count_;
};

}  // namespace

Feed::Feed(std::shared_ptr<Connection> connection, Kind kind, std::string_view subject,
           SubscribeOptions options)
    : connection_(std::move(connection)),
      kind_(kind),
      subject_(subject),
      options_(std::move(options)),
      resume_from_(options_.from.value_or(Id::none)) {
  if (kind_ != Kind::commands && !is_pattern(subject_)) {
    throw Error(code::invalid_input(fmt::format("\"{}\" is not a valid pattern.", printable(subject_)),
                                    std::string(topic_rule)));
  }
  auto lock = connection_->lock();
  number_ = connection_->add_feed(*this);
  try {
    subscribe();
    if (!connection_->wait(lock, after(subscribe_timeout), [this] { return is_subscribed_ || refusal_; })) {
      throw connection_->timeout_error("the subscription", "Try again.");
    }
    if (refusal_) throw Error(*refusal_);
  } catch (const Error&) {
    // The broker may yet accept it, and would count it as a listener.
    if (!refusal_) send_flow(Clock::now(), true);
    connection_->remove_feed(number_);
    throw;
  }
}

Feed::~Feed() {
  close(false);
  const auto lock = connection_->lock();
  connection_->remove_feed(number_);
}

std::optional<Message> Feed::next(std::optional<Duration> timeout) {
  auto lock = connection_->lock();
  if (current_) finish(current_->first, true);
  auto now = Clock::now();
  const auto has_ended = [this] { return is_closed_ || taken_ == options_.limit; };
  if (!has_ended()) replenish(now);
  if (buffered_.messages == 0) {
    const Counted reader(readers_);
    const auto has_news = [&] {
      return buffered_.messages > 0 || refusal_ || is_winding_down_ || has_ended();
    };
    const bool has_come = connection_->doze(lock, after(timeout), has_news);
    waited_ += Clock::now() - now;
    if (!has_come) return std::nullopt;
    if (buffered_.messages == 0 && is_winding_down_) connection_->synchronize(lock, after(close_timeout));
    now = Clock::now();
  }
  if (has_ended()) return std::nullopt;
  if (refusal_) throw Error(*refusal_);
  if (buffered_.messages == 0) return std::nullopt;
  return take(now);
}

Message Feed::take(Instant now) {
  const bool opens_frame = next_opened_ == opened_.messages.size();
  if (opens_frame) open_frame();
  Message message = opened_.message(opened_.messages[next_opened_++]);
  --buffered_.messages;
  ++taken_;
  resume_from_ = std::max(resume_from_, Id{raw(message.id) + 1});
  const auto due = buffer_due_ = due_from(now);
  if (options_.manual_ack) {
    in_hand_[message.id] = due;
  } else {
    current_ = {message.id, due};
  }
  // Other threads must not wait for this one to come back before they get any credit.
  if (readers_ > 0) replenish(now);
  if (!done_.empty() && now - last_flow_ >= ack_delay) send_flow(now);
  // Lets a reader that never has to wait keep its acknowledgements flowing.
  if (opens_frame) connection_->catch_up();
  return message;
}

Instant Feed::due_from(Instant now) const {
  return now + std::min(options_.ack_wait, limits::longest_duration);
}

void Feed::open_frame() {
  const auto frame = std::move(frames_.front());
  frames_.pop_front();
  const auto& delivery = delivery_in(frame);
  buffered_.bytes -= frame.bytes().size();
  buffered_.messages -= Opener::count(*delivery.goods()->messages());

  auto verified = connection_->opener().open(frame, *delivery.goods());
  check_belongs(verified);
  paths_.clear();
  if (delivery.paths() != nullptr) {
    for (const auto* grant : *delivery.paths()) {
      paths_.push_back({std::string(wire::view(grant->argument())), std::string(wire::view(grant->path())),
                        std::string(wire::view(grant->root())), grant->is_store_key()});
    }
  }
  buffered_.messages += verified.messages.size();
  opened_ = std::move(verified);
  next_opened_ = 0;
}

void Feed::check_belongs(const Verified& verified) const {
  std::string_view last_topic;
  const auto belongs = [&](const Entry& entry) {
    if (entry.reference != nullptr)
      return kind_ != Kind::commands && entry.reference->type() != fb::Type::system_command;
    const wire::Header header(entry.header);
    const auto subject = header.subject();
    if (kind_ == Kind::commands) return header.type() == Type::system_command && subject == subject_;
    return header.has_topic() && (std::exchange(last_topic, subject) == subject || covers(subject_, subject));
  };
  if (!std::ranges::all_of(verified.messages, belongs)) throw_forged("it is not what was subscribed to");
}

void Feed::replenish(Instant now) {
  if (!connection_->is_online() || is_winding_down_ || connection_->resetter().is_pausing()) return;
  const auto expected =
      granted_.messages - std::min(granted_.messages, received_.messages) + buffered_.messages;
  const auto read_bytes = received_.bytes - std::min(received_.bytes, buffered_.bytes);
  if (expected > window_ / 2 && granted_.bytes >= read_bytes + limits::credit_bytes / 2) return;

  if (kind_ != Kind::commands) {
    // Time spent waiting is not the reader's: counting it would let a long round trip starve a quick one.
    const auto working = std::max(now - last_grant_ - std::exchange(waited_, {}), Clock::duration::zero());
    const auto pace = (taken_ - taken_at_last_grant_) * (lookahead / 1us) / (working / 1us + 1);
    window_ = std::clamp<std::uint64_t>(pace, 1, std::min(4 * window_, limits::credit_messages));
  }
  last_grant_ = now;
  taken_at_last_grant_ = taken_;
  const auto wanted = std::min(window_, options_.limit.value_or(UINT64_MAX) - taken_);
  const Amount grant{
      std::max(granted_.messages, received_.messages + wanted - std::min(wanted, buffered_.messages)),
      read_bytes + limits::credit_bytes};
  if (grant.messages == granted_.messages && grant.bytes == granted_.bytes) return;
  granted_ = grant;
  send_flow(now);
}

void Feed::settle(Id message, bool succeeded) {
  const auto lock = connection_->lock();
  finish(message, succeeded);
  const auto now = Clock::now();
  // An executor's next request for a command carries this along.
  if (!succeeded || (kind_ != Kind::commands && now - last_flow_ >= ack_delay)) send_flow(now);
}

void Feed::finish(Id message, bool succeeded) {
  if (current_ && current_->first == message) current_.reset();
  if (options_.manual_ack) in_hand_.erase(message);
  wire::append(succeeded ? done_ : failed_, message);
}

void Feed::send_flow(Instant now, bool close) {
  if (!connection_->is_online()) return;
  wire::Builder builder(128 + sizeof(fb::Run) * (done_.size() + failed_.size()));
  connection_->send(builder, fb::CreateFlow(builder, number_, granted_.messages, granted_.bytes,
                                            pack(builder, done_), pack(builder, failed_), close));
  unconfirmed_.insert(unconfirmed_.end(), done_.begin(), done_.end());
  done_.clear();
  failed_.clear();
  last_flow_ = now;
}

void Feed::wind_down() {
  const auto lock = connection_->lock();
  is_winding_down_ = true;
  withdraw_credit();
  connection_->wake();
}

void Feed::withdraw_credit() {
  granted_ = {};
  send_flow(Clock::now());
}

void Feed::close(bool succeeded) {
  auto lock = connection_->lock();
  if (std::exchange(is_closed_, true)) return;
  if (current_) finish(current_->first, succeeded);
  if (!succeeded) {
    for (const auto& [message, due] : in_hand_) wire::append(failed_, message);
  }
  in_hand_.clear();
  send_flow(Clock::now(), true);
  connection_->wake();
  try {
    const bool has_acks =
        kind_ == Kind::topics && !options_.group.empty() && !(done_.empty() && unconfirmed_.empty());
    if (!refusal_) connection_->synchronize(lock, after(close_timeout), has_acks);
  } catch (const Error&) {
    // The broker will deliver again whatever it has not heard about.
  }
  connection_->remove_feed(number_);
}

void Feed::end_with(Error error) {
  send_flow(Clock::now(), true);
  refusal_ = std::move(error);
}

void Feed::subscribe() {
  if (refusal_ || !connection_->is_online()) return;
  wire::Runs held = failed_;
  if (current_ && current_->second != Instant::max()) wire::append(held, current_->first);
  for (const auto& [message, due] : in_hand_) wire::append(held, message);
  for (const auto& entry : std::span(opened_.messages).subspan(next_opened_)) wire::append(held, entry.id);
  for (const auto& frame : frames_) append_ids(held, *delivery_in(frame).goods()->messages());
  held = wire::normalized(std::move(held));
  if (!held.empty()) resume_from_ = std::max(resume_from_, Id{held.back().end()});

  unconfirmed_ = wire::normalized(unconfirmed_, std::exchange(done_, {}));
  confirming_.reset();
  granted_ = received_ = {};
  is_resuming_ = true;
  wire::Builder builder;
  const auto subject = builder.CreateString(subject_);
  connection_->send(
      builder, fb::CreateSubscribe(builder, number_, kind_ != Kind::commands ? subject : 0,
                                   kind_ == Kind::commands ? subject : 0, wire::pack(builder, options_.group),
                                   raw(resume_from_), pack(builder, held), pack(builder, unconfirmed_),
                                   kind_ == Kind::screening));
  if (is_closed_) {
    send_flow(Clock::now(), true);
  } else if (readers_ > 0) {
    replenish(Clock::now());
  }
}

void Feed::on_subscribed(Id from) {
  is_resuming_ = false;
  if (!std::exchange(is_subscribed_, true)) resume_from_ = from;
}

void Feed::on_delivery(const wire::Buffer& frame) {
  if (is_resuming_) return;
  const auto count = Opener::count(*delivery_in(frame).goods()->messages());
  received_.messages += count;
  received_.bytes += frame.bytes().size();
  if (count == 0) return;
  if (buffered_.messages == 0) buffer_due_ = due_from(Clock::now());
  buffered_.messages += count;
  buffered_.bytes += frame.bytes().size();
  frames_.push_back(frame);
}

void Feed::before_ping(std::uint64_t number) {
  if (!confirming_) confirming_ = {number, unconfirmed_.size()};
}

void Feed::on_pong(std::uint64_t number) {
  if (!confirming_ || number < confirming_->first) return;
  unconfirmed_.erase(unconfirmed_.begin(), unconfirmed_.begin() + confirming_->second);
  confirming_.reset();
}

void Feed::fail_overdue(Instant now) {
  bool is_overdue = false;
  // The reader may yet finish with it, so it stays `current_`.
  if (current_ && now >= current_->second) {
    wire::append(failed_, current_->first);
    current_->second = Instant::max();
    buffer_due_ = now;
    is_overdue = true;
  }
  std::erase_if(in_hand_, [&](const auto& message) {
    if (now < message.second) return false;
    wire::append(failed_, message.first);
    return is_overdue = true;
  });

  // A stalled reader gives its group back what it has not begun, and its credit.
  const bool is_stalled = readers_ == 0 && now >= buffer_due_ && (is_overdue || buffered_.messages > 0);
  const bool is_shared = kind_ == Kind::screening || !options_.group.empty();
  if (!is_stalled || !is_shared || is_resuming_) return;
  drop_buffer();
}

void Feed::give_back_messages() {
  if (kind_ != Kind::commands && has_unread()) drop_buffer();
}

void Feed::resume() {
  if (readers_ > 0 && !is_closed_) replenish(Clock::now());
}

void Feed::drop_buffer() {
  frames_.clear();
  opened_ = {};
  next_opened_ = 0;
  buffered_ = {};
  window_ = 1;
  subscribe();
}

Instant Feed::run_timers(Instant now) {
  if (kind_ != Kind::commands && now >= next_overdue_check_) {
    next_overdue_check_ = now + overdue_check_interval;
    fail_overdue(now);
  }
  const bool has_news = connection_->is_online() && (!done_.empty() || !failed_.empty());
  if (has_news && now - last_flow_ < ack_delay) return last_flow_ + ack_delay;
  if (has_news) send_flow(now);
  return Instant::max();
}

}  // namespace sealbus::client
