#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sealbus::bench {

/// The sample below which this share of them lie.
double quantile(std::vector<double> samples, double share);

struct Figure {
  std::string workload;
  std::string system;
  /// Empty if the workload has only one figure.
  std::string metric;
  std::string unit;
  /// The scale that it was taken at, or what it counts.
  std::string note;
  std::vector<double> samples;

  [[nodiscard]] double median() const { return quantile(samples, 0.5); }
};

/// Every repeat of every figure, in the order of their first appearance.
class Results {
 public:
  /// Also shows the sample on standard error, with a remark for whoever is profiling.
  void add(Figure figure, double sample, std::string_view remark = {});

  [[nodiscard]] const std::vector<Figure>& figures() const { return figures_; }
  [[nodiscard]] std::optional<double> median(std::string_view workload, std::string_view system,
                                             std::string_view metric) const;

 private:
  std::vector<Figure> figures_;
};

/// At least three significant digits, and never an exponent.
std::string rounded(double value);

}  // namespace sealbus::bench
