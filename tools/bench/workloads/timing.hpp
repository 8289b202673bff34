#pragma once

#include <functional>

#include "harness/basics.hpp"
#include "harness/results.hpp"

namespace sealbus::bench {

/// Arguments for the tool `download` that meet its path, URL, pattern and range rules.
inline constexpr const char* download_arguments =
    R"({"url":"https://www.example.com/prices?page=2",)"
    R"("path":"/data/reports/prices.csv","notify":"desk@example.com","retries":2})";

struct Percentiles {
  double p50;
  double p99;
  std::size_t samples;
};

/// In microseconds, after a warm-up. `once` returns the time that it took.
inline Percentiles sample(Seconds duration, const std::function<Seconds()>& once) {
  constexpr double warm_up_share = 0.1;
  for (const auto start = Clock::now(); since(start) < warm_up_share * duration;) once();
  std::vector<double> microseconds;
  for (const auto start = Clock::now(); since(start) < duration;) microseconds.push_back(once() / 1us);
  return {quantile(microseconds, 0.5), quantile(microseconds, 0.99), microseconds.size()};
}

}  // namespace sealbus::bench
