#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/basics.hpp"

namespace sealbus::bench {

inline constexpr std::size_t most_repeats = 99;

/// What the command line asked for.
struct Settings {
  std::vector<std::string> workloads;
  std::vector<std::string> systems;
  std::size_t repeats = 3;
  std::size_t topics = 1;
  std::size_t stored = 10'000'000;
  std::optional<std::size_t> size;
  std::optional<double> seconds;
  /// JetStream's: "push", "pull", or empty for the one that suits the workload.
  std::string consumer;
  std::filesystem::path program;
  std::filesystem::path data;

  [[nodiscard]] bool wants(std::string_view workload) const {
    return std::ranges::count(workloads, workload) > 0;
  }
  [[nodiscard]] bool measures(std::string_view system) const {
    return std::ranges::count(systems, system) > 0;
  }
  /// How long one run sends for.
  [[nodiscard]] Seconds duration(Seconds usual) const { return Seconds(seconds.value_or(usual.count())); }
};

}  // namespace sealbus::bench
