#pragma once

#include <algorithm>
#include <cstdint>

namespace sealbus::detect {

/// The mean of roughly the last 64 samples.
struct Usual {
  static constexpr std::uint32_t memory = 64;

  void learn(double sample) {
    samples = std::min(samples + 1, memory);
    mean += static_cast<float>((sample - mean) / samples);
  }

  float mean = 0;
  std::uint32_t samples = 0;
};

}  // namespace sealbus::detect
