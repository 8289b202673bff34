#pragma once

#include "systems/system.hpp"

namespace sealbus::bench {

/// How every payload begins, so that a subscriber can tell what it has missed.
struct Label {
  std::uint32_t sequence = 0;
  std::uint16_t publisher = 0;
  std::uint16_t is_last = 0;
};

/// In text, a label takes two letters a byte.
inline constexpr std::size_t smallest_payload = 2 * sizeof(Label);

/// One publisher's payloads: a label, then random filling that no store can compress.
class Payloads {
 public:
  Payloads(const Traffic& traffic, std::size_t publisher);

  /// Valid until the next call.
  std::string_view next(bool is_last = false);

 private:
  bool text_;
  std::string_view noise_;
  std::size_t offset_;
  Label label_;
  std::string payload_;
};

/// One subscriber's count. Throws at a message that is cut, repeated, out of order or follows a lost one.
class Tally {
 public:
  explicit Tally(const Traffic& traffic) : traffic_(traffic), expected_(traffic.publishers) {}

  void count(std::string_view payload);
  [[nodiscard]] std::size_t messages() const { return messages_; }
  /// Every publisher's last message has come.
  [[nodiscard]] bool is_complete() const { return finished_ == traffic_.publishers; }

 private:
  Traffic traffic_;
  std::vector<std::uint32_t> expected_;
  std::size_t messages_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace sealbus::bench
