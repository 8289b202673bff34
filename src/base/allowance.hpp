#pragma once

#include <algorithm>
#include <string>

#include "base/limits.hpp"

namespace sealbus {

/// Whose a key is, and what the policy allows that agent now.
struct Allowance {
  std::string agent;
  limits::PerAgent limits;
  bool is_valid = true;
};

/// A leaky bucket. The last thing in may overfill it, so nothing is too large to ever pass.
class Bucket {
 public:
  /// It holds `rate`, and lets that much out in each `period`. A rate of 0 is no limit.
  bool has_room(Time now, std::size_t rate, Duration period = std::chrono::seconds(1)) {
    const auto capacity = static_cast<double>(rate);
    // A clock that was set back lets nothing out.
    const std::chrono::duration<double> passed = std::max(now - drained_, Time::duration::zero());
    drained_ = now;
    level_ = rate == 0 ? 0 : std::max(level_ - capacity * (passed / period), 0.0);
    return rate == 0 || level_ + 1 <= capacity;
  }
  void fill(std::size_t amount) { level_ += static_cast<double>(amount); }
  [[nodiscard]] bool is_empty() const { return level_ == 0; }

 private:
  double level_ = 0;
  Time drained_;
};

}  // namespace sealbus
