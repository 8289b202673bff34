#pragma once

#include <random>

#include "systems/sealbus.hpp"

namespace sealbus::bench {

/// Something to trace: a chain, and a family under one root, that grow step by step among other traffic.
/// Their authors send nothing else and nobody reads them, since a trace also follows what an agent received
/// and sent afterwards. So the size of each trace is known, and is checked.
class Lineage {
 public:
  static constexpr std::size_t steps = 100;
  static constexpr std::size_t descendants = 10'000;
  static constexpr std::size_t authors = 2;

  struct Times {
    Seconds up;
    Seconds down;
  };

  /// Publishes the two roots. Each number has its own authors.
  Lineage(const Sealbus& sealbus, std::size_t number);

  /// Adds a hop to the chain, and a step's share of descendants to the family.
  void grow();
  /// As an operator sees them, for the first time: from the request to the parsed answer.
  [[nodiscard]] Times trace() const;

 private:
  const Sealbus& sealbus_;
  Client chain_author_;
  Client family_author_;
  std::vector<Ref> chain_;
  std::vector<Ref> family_;
  std::mt19937 random_{1};
};

}  // namespace sealbus::bench
