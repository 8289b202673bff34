#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace sealbus::simulation {

/// The one source of chance. Compilers evaluate a call's arguments in different orders, so never roll twice
/// in one.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }
  bool one_in(std::size_t times) { return below(times) == 0; }

  template <typename Range>
  auto& pick(Range& range) {
    return *std::next(std::begin(range), below(std::size(range)));
  }
  template <typename Value>
  Value any(std::initializer_list<Value> values) {
    return pick(values);
  }

  template <std::size_t size>
  std::array<std::uint8_t, size> bytes() {
    std::array<std::uint8_t, size> bytes{};
    for (auto& byte : bytes) byte = below(256);
    return bytes;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace sealbus::simulation
