#include "harness/results.hpp"

#include <algorithm>
#include <cmath>

#include "harness/basics.hpp"

namespace sealbus::bench {
namespace {

auto is_named(std::string_view workload, std::string_view system, std::string_view metric) {
  return [=](const Figure& figure) {
    return figure.workload == workload && figure.system == system && figure.metric == metric;
  };
}

}  // namespace

double quantile(std::vector<double> samples, double share) {
  if (samples.empty()) fail("The run was too short to take a sample. Raise --seconds.");
  std::ranges::sort(samples);
  const double position = share * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   position - std::floor(position));
}

void Results::add(Figure figure, double sample, std::string_view remark) {
  fmt::print(stderr, "{:<14}{:<17}{:<13}{:>9} {:<6} {}\n", figure.workload, figure.system, figure.metric,
             rounded(sample), figure.unit, remark);
  const auto known = std::ranges::find_if(figures_, is_named(figure.workload, figure.system, figure.metric));
  (known == figures_.end() ? figures_.emplace_back(std::move(figure)) : *known).samples.push_back(sample);
}

std::optional<double> Results::median(std::string_view workload, std::string_view system,
                                      std::string_view metric) const {
  const auto known = std::ranges::find_if(figures_, is_named(workload, system, metric));
  return known == figures_.end() ? std::nullopt : std::optional(known->median());
}

std::string rounded(double value) {
  const int decimals = value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3;
  return fmt::format("{:.{}f}", value, decimals);
}

}  // namespace sealbus::bench
