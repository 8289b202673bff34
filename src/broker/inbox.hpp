#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "base/text.hpp"
#include "broker/verifier.hpp"

namespace sealbus::broker {

/// Frames that have arrived, until it is their turn. Agents take turns whatever their number of connections,
/// and one that is over a rate waits. Each connection's frames stay in order.
class Inbox {
 public:
  using Allowances = std::function<Allowance(identity::KeyId)>;

  explicit Inbox(Allowances allowances) : allowances_(std::move(allowances)) {}

  /// If the agent's backlog overflows, a refusal takes the place of its fullest connection's frames.
  void add(transport::Inbound inbound);
  void forget(std::uint32_t connection);

  /// The frames of the next round.
  std::vector<Arrival> take(Time now);
  /// Passes a verified round to `decide`. An agent that has had its share of time goes on in the next call.
  void serve(std::vector<Arrival> round, const std::function<void(const Arrival&)>& decide);

  /// Whether `serve` has something left that it can do at once.
  [[nodiscard]] bool has_leftovers() const { return has_leftovers_; }
  [[nodiscard]] bool is_empty() const { return busy_.empty() && postponed_.empty(); }
  /// The connections that have had to wait since the last call. They are not silent, and nor is the broker.
  std::vector<transport::Caller> kept_waiting();

 private:
  using Clock = std::chrono::steady_clock;
  struct Lane;

  struct Source {
    transport::Caller caller;
    Lane* lane = nullptr;
    std::deque<Arrival> frames;
    std::size_t bytes = 0;
    std::size_t postponed = 0;
    bool was_waiting = false;
  };

  /// One agent.
  struct Lane {
    limits::PerAgent limits;
    /// Its connections that have frames, the next in turn first.
    std::deque<Source*> sources;
    std::size_t bytes = 0;
    std::size_t postponed = 0;
    /// The turns that it must sit out, for a frame that was larger than its share of a round.
    std::size_t overdrawn = 0;
    Bucket messages, volume, requests;
    std::uint64_t last_served = 0;
    Clock::duration spent{};
    Clock::time_point rests_until;
  };

  void enqueue(Source& source, Arrival arrival);
  void drop_frames(Source& source);
  static bool admits(Lane& lane, const Arrival& arrival, Time now);
  std::size_t take_from(Lane& lane, std::vector<Arrival>& round, Time now);

  Allowances allowances_;
  std::unordered_map<std::uint32_t, Source> sources_;
  TextMap<Lane> lanes_;
  /// The lanes that have frames, the next in turn first.
  std::deque<Lane*> busy_;
  std::vector<Arrival> postponed_;
  bool has_leftovers_ = false;
  std::uint64_t servings_ = 0;
};

}  // namespace sealbus::broker
