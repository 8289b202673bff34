#pragma once

#include "harness/results.hpp"

namespace sealbus::bench {

/// What one of Sealbus's figures is compared with: the greatest among some systems, or else a constant.
struct Yardstick {
  std::string_view name;
  std::vector<std::string_view> systems;
  std::string_view metric;
  /// By default the target's own.
  std::string_view workload;
  double constant = 0;
};

struct Target {
  enum class Bound { at_least, at_most, under };

  std::string_view workload;
  std::string_view metric;
  Bound bound;
  double factor;
  Yardstick against;

  [[nodiscard]] std::string text() const;
  /// Empty unless all that it takes was measured.
  [[nodiscard]] std::optional<double> yardstick(const Results& results) const;
  [[nodiscard]] bool is_met(double ratio) const;
};

std::vector<Target> targets();

}  // namespace sealbus::bench
