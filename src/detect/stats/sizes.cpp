#include "detect/stats/sizes.hpp"

namespace sealbus::detect {
namespace {

constexpr std::size_t steps = 40;
constexpr std::uint32_t one_in = 20;
constexpr std::uint32_t memory = 4096;

constexpr std::uint32_t size_at(std::size_t step) {
  return step == 0 ? 1 : (step % 2 == 1 ? 2U : 3U) << ((step - 1) / 2);
}

}  // namespace

void Sizes::grew_to(std::uint32_t size) {
  reached.resize(steps);
  for (std::size_t step = 0; step < steps && size_at(step) <= size; ++step) {
    if (size_at(step) == size) ++reached[step];
  }
  if (reached.front() < memory) return;
  for (auto& count : reached) count /= 2;
}

std::optional<std::uint32_t> Sizes::usual_limit() const {
  if (reached.empty() || reached.front() < one_in) return std::nullopt;
  for (std::size_t step = 0; step < reached.size(); ++step) {
    if (reached[step] <= reached.front() / one_in) return size_at(step);
  }
  return std::nullopt;
}

}  // namespace sealbus::detect
