#include "client/outbox.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "client/connection.hpp"

namespace sealbus::client {
namespace {

/// Large enough that the signature is a small part of the cost, small enough to stay in the CPU's cache.
constexpr std::size_t tree_bytes = 256 * limits::kib;
// The last message to join a tree adds its header, salt and padding to that.
static_assert(tree_bytes + limits::header_bytes + limits::kib <= limits::tree_bytes);
constexpr std::size_t window_bytes = 8 * limits::mib;

std::optional<Error> first_unobserved_error(const Flight& flight) {
  for (std::size_t index = 0; index < flight.unobserved.size(); ++index) {
    if (auto error = flight.unobserved[index] ? flight.error(index) : std::nullopt) return error;
  }
  return std::nullopt;
}

/// A reload can make a declassifier of a role that is connected.
void learn_closed_topics(Connection& connection, const Flight& flight) {
  for (std::size_t index = 0; index < flight.batch.size(); ++index) {
    const auto* denial = flight.stamp(index).denial();
    if (denial != nullptr && code::not_closed == wire::view(denial->code()))
      connection.note_closed_topic(wire::Header(flight.batch.headers()[index]).subject());
  }
}

}  // namespace

Ticket Outbox::add(const wire::Draft& draft, std::string_view payload, bool pipelined) {
  if (const auto denial = wire::check_payload_size(payload.size())) throw Error(*denial);
  const auto header = wire::write_header(header_builder_, draft);
  if (const auto denial = wire::Header::check(header)) throw Error(*denial);

  const bool travels_alone = draft.type == Type::control;
  if (gathering_ && (travels_alone || gathering_->batch.bytes() + payload.size() > tree_bytes)) launch();
  if (!gathering_) {
    gathering_ = std::make_shared<Flight>(connection_.weak_from_this(), connection_.stream(), next_counter_);
    if (airborne_.size() > 1) gathering_->batch.reserve(tree_bytes / 2, tree_bytes);
  }
  Ticket ticket{gathering_, gathering_->batch.size()};
  gathering_->batch.add(header, next_salt(), payload);
  gathering_->unobserved.push_back(pipelined);
  ++next_counter_;

  const auto& batch = gathering_->batch;
  if (travels_alone || airborne_.empty() || batch.size() == limits::tree_leaves ||
      batch.bytes() >= tree_bytes)
    launch();
  return ticket;
}

std::string_view Outbox::next_salt() {
  if (salts_used_ == salts_.size()) {
    identity::fill_random(salts_);
    salts_used_ = 0;
  }
  const auto offset = std::exchange(salts_used_, salts_used_ + wire::salt_bytes);
  return {reinterpret_cast<const char*>(salts_.data()) + offset, wire::salt_bytes};
}

bool Outbox::has_room() const { return airborne_bytes_ < window_bytes; }

std::shared_ptr<Flight> Outbox::last() const {
  return gathering_ || airborne_.empty() ? gathering_ : airborne_.back();
}

void Outbox::launch() {
  airborne_bytes_ += gathering_->batch.bytes();
  send(*airborne_.emplace_back(std::move(gathering_)));
}

void Outbox::send(const Flight& flight) {
  if (!connection_.is_online()) return;
  const auto& key = connection_.key();
  const auto& batch = flight.batch;
  wire::Builder builder(batch.bytes() + 8 * batch.size() + 384);
  connection_.send(builder, batch.pack(builder, batch.seal(key.bus.id, key.name, key.key)));
}

void Outbox::resend() {
  std::erase_if(questions_, [](const auto& question) { return question.use_count() == 1; });
  for (const auto& flight : questions_) send(*flight);
  for (const auto& flight : airborne_) send(*flight);
}

std::shared_ptr<Flight> Outbox::on_receipts(const wire::Buffer& frame) {
  const auto& receipts = *frame.root<fb::Response>().body_as_Receipts();
  const auto stamp_of = wire::view(receipts.stamp_of());
  if (airborne_.empty() || airborne_.front()->batch.first_counter() != receipts.first_counter() ||
      airborne_.front()->batch.size() != stamp_of.size() ||
      std::ranges::max(stamp_of) >= receipts.stamps()->size()) {
    return nullptr;
  }
  auto flight = std::move(airborne_.front());
  airborne_.pop_front();
  airborne_bytes_ -= flight->batch.bytes();
  flight->receipts = frame;

  const bool has_denials =
      std::any_of(receipts.stamps()->begin(), receipts.stamps()->end(),
                  [](const fb::Stamp* stamp) { return stamp->verdict() == fb::Verdict::denied; });
  if (flight->is_control() && !has_denials) {
    questions_.push_back(flight);
  } else {
    flight->batch.drop_bodies();
  }
  if (has_denials) {
    note_trouble(flight);
    learn_closed_topics(connection_, *flight);
  }
  if (airborne_.empty() && gathering_) launch();
  return flight;
}

void Outbox::on_answer(const wire::Buffer& frame) {
  const Id id{frame.root<fb::Response>().body_as_Answer()->id()};
  const auto question =
      std::ranges::find_if(questions_, [&](const auto& flight) { return flight->id(0) == id; });
  if (question == questions_.end()) return;
  (*question)->answer = frame;
  questions_.erase(question);
}

void Outbox::fail(const Error& error) {
  if (gathering_) airborne_.push_back(std::move(gathering_));
  if (!airborne_.empty()) next_counter_ = airborne_.front()->batch.first_counter();
  for (const auto& flight : std::exchange(airborne_, {})) {
    flight->failure = error;
    note_trouble(flight);
  }
  for (const auto& flight : std::exchange(questions_, {})) flight->failure = error;
  airborne_bytes_ = 0;
}

void Outbox::note_trouble(const std::shared_ptr<Flight>& flight) {
  while (!troubled_.empty() && !first_unobserved_error(*troubled_.front())) troubled_.pop_front();
  // A flight that only this list holds can no longer be observed, so its error will be the first.
  const bool first_is_known = !troubled_.empty() && troubled_.front().use_count() == 1;
  if (!first_is_known && first_unobserved_error(*flight)) troubled_.push_back(flight);
}

std::optional<Error> Outbox::take_unobserved_error() {
  for (const auto& flight : std::exchange(troubled_, {})) {
    if (auto error = first_unobserved_error(*flight)) return error;
  }
  return std::nullopt;
}

}  // namespace sealbus::client
