#include "broker/inbox.hpp"

#include <algorithm>
#include <utility>

#include "wire/batch.hpp"

namespace sealbus::broker {
namespace {

/// About what it takes to keep a frame, apart from its bytes.
constexpr std::size_t frame_overhead = 512;

std::size_t weight_of(const Arrival& arrival) {
  return arrival.inbound.frame.bytes().size() + frame_overhead;
}

const fb::Batch* batch_of(const Arrival& arrival) {
  return arrival.request != nullptr ? arrival.request->body_as_Batch() : nullptr;
}

/// Acknowledgements, credit and pings only follow from what the broker sends, so no rate applies to them.
bool is_free(const fb::Request* request) {
  return request != nullptr && (request->body_as_Flow() != nullptr || request->body_as_Ping() != nullptr ||
                                request->body_as_Await() != nullptr);
}

/// Only a verified tree shows whether it counts as a request.
bool turned_out_a_request(const Arrival& arrival) {
  const auto* batch = batch_of(arrival);
  return batch != nullptr &&
         (arrival.denial || wire::Header(wire::Column(*batch->headers())[0]).type() == Type::control);
}

}  // namespace

void Inbox::add(transport::Inbound inbound) {
  auto& source = sources_[inbound.caller.connection];
  if (source.lane == nullptr) {
    const auto allowance = allowances_(inbound.caller.key_id);
    source.caller = inbound.caller;
    source.lane = &lanes_[allowance.agent];
    source.lane->limits = allowance.limits;
  }
  Arrival arrival{std::move(inbound)};
  arrival.request = wire::read_request(arrival.inbound.frame);
  enqueue(source, std::move(arrival));
  const auto& lane = *source.lane;
  if (lane.bytes <= lane.limits.backlog) return;

  Source& fullest = **std::ranges::max_element(lane.sources, {}, &Source::bytes);
  drop_frames(fullest);
  enqueue(fullest,
          {.inbound = {fullest.caller, wire::Buffer("")},
           .denial = code::not_connected(
               "The agent sent further ahead of the broker than its backlog allows.",
               "Say Hello again, resend, and wait for receipts before you send more.", "limits.backlog")});
}

void Inbox::enqueue(Source& source, Arrival arrival) {
  auto& lane = *source.lane;
  if (lane.sources.empty()) busy_.push_back(&lane);
  if (source.frames.empty()) lane.sources.push_back(&source);
  source.bytes += weight_of(arrival);
  lane.bytes += weight_of(arrival);
  source.frames.push_back(std::move(arrival));
}

void Inbox::drop_frames(Source& source) {
  auto& lane = *source.lane;
  if (source.frames.empty()) return;
  source.frames.clear();
  lane.bytes -= std::exchange(source.bytes, 0);
  std::erase(lane.sources, &source);
  if (lane.sources.empty()) std::erase(busy_, &lane);
}

void Inbox::forget(std::uint32_t connection) {
  const auto source = sources_.find(connection);
  if (source == sources_.end()) return;
  drop_frames(source->second);
  source->second.lane->postponed -= std::erase_if(
      postponed_, [&](const Arrival& arrival) { return arrival.inbound.caller.connection == connection; });
  sources_.erase(source);
}

bool Inbox::admits(Lane& lane, const Arrival& arrival, Time now) {
  if (is_free(arrival.request)) return true;
  if (!lane.requests.has_room(now, lane.limits.requests_per_second)) return false;
  const auto* batch = batch_of(arrival);
  if (batch == nullptr) {
    lane.requests.fill(1);
    return true;
  }
  if (!lane.messages.has_room(now, lane.limits.messages_per_second) ||
      !lane.volume.has_room(now, lane.limits.bytes_per_second)) {
    return false;
  }
  lane.messages.fill(std::min<std::size_t>(batch->seal()->count(), limits::tree_leaves));
  lane.volume.fill(arrival.inbound.frame.bytes().size());
  return true;
}

std::size_t Inbox::take_from(Lane& lane, std::vector<Arrival>& round, Time now) {
  lane.limits = allowances_(lane.sources.front()->caller.key_id).limits;
  const auto most_frames = round.size() + limits::turn_frames;
  std::size_t bytes = 0;
  for (std::size_t held = 0;
       held < lane.sources.size() && round.size() < most_frames && bytes < limits::turn_bytes;) {
    Source& source = *lane.sources.front();
    lane.sources.pop_front();
    if (admits(lane, source.frames.front(), now)) {
      const auto weight = weight_of(round.emplace_back(std::move(source.frames.front())));
      source.frames.pop_front();
      source.bytes -= weight;
      bytes += weight;
    } else {
      ++held;
    }
    if (!source.frames.empty()) lane.sources.push_back(&source);
  }
  lane.bytes -= bytes;
  lane.overdrawn = bytes / (2 * limits::turn_bytes) * 2;
  return bytes;
}

std::vector<Arrival> Inbox::take(Time now) {
  std::vector<Arrival> round;
  // An agent sits out the turns that it has overdrawn, which takes no time if nobody else has anything.
  for (bool has_skipped = true; round.empty() && std::exchange(has_skipped, false);) {
    std::size_t bytes = 0;
    for (auto left = busy_.size();
         left > 0 && round.size() < 2 * limits::turn_frames && bytes < 2 * limits::turn_bytes; --left) {
      Lane& lane = *busy_.front();
      busy_.pop_front();
      if (lane.overdrawn > 0) {
        --lane.overdrawn;
        has_skipped = true;
      } else if (lane.postponed == 0) {
        bytes += take_from(lane, round, now);
      }
      if (!lane.sources.empty()) busy_.push_back(&lane);
    }
  }
  return round;
}

void Inbox::serve(std::vector<Arrival> round, const std::function<void(const Arrival&)>& decide) {
  has_leftovers_ = false;
  if (round.empty() && postponed_.empty()) return;
  auto earlier = std::exchange(postponed_, {});
  const auto started = Clock::now();
  auto mark = started;
  ++servings_;
  const auto serve_one = [&](Arrival& arrival, std::size_t was_postponed) {
    const auto found = sources_.find(arrival.inbound.caller.connection);
    if (found == sources_.end()) return;
    auto& source = found->second;
    auto& lane = *source.lane;
    if (std::exchange(lane.last_served, servings_) != servings_) lane.spent = {};
    source.postponed -= was_postponed;
    lane.postponed -= was_postponed;
    if (lane.spent >= limits::turn_time || started < lane.rests_until) {
      ++source.postponed;
      ++lane.postponed;
      has_leftovers_ = has_leftovers_ || started >= lane.rests_until;
      postponed_.push_back(std::move(arrival));
      return;
    }
    if (turned_out_a_request(arrival)) lane.requests.fill(1);
    decide(arrival);
    const auto before = std::exchange(mark, Clock::now());
    lane.spent += mark - before;
    if (mark - before >= limits::costly_frame) lane.rests_until = mark + (mark - before);
  };
  for (auto& arrival : earlier) serve_one(arrival, 1);
  for (auto& arrival : round) serve_one(arrival, 0);
}

std::vector<transport::Caller> Inbox::kept_waiting() {
  std::vector<transport::Caller> callers;
  for (auto& [number, source] : sources_) {
    const bool is_waiting = !source.frames.empty() || source.postponed > 0;
    if (std::exchange(source.was_waiting, is_waiting) && is_waiting) callers.push_back(source.caller);
  }
  return callers;
}

}  // namespace sealbus::broker
