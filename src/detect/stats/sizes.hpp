#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace sealbus::detect {

/// Learns how large things grow without being told when one has stopped, by counting how many got as far as
/// each of the steps 1, 2, 3, 4, 6, 8, 12 and so on. Older ones fade.
struct Sizes {
  /// One of them has just grown to this size.
  void grew_to(std::uint32_t size);
  /// The first step that at most one in twenty get to. Nothing until it has seen twenty.
  [[nodiscard]] std::optional<std::uint32_t> usual_limit() const;

  std::vector<std::uint32_t> reached;
};

}  // namespace sealbus::detect
