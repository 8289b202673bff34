#pragma once

#include "systems/system.hpp"

namespace sealbus::bench {

struct Flow {
  /// Published messages a second, from the first send until every subscriber's last acknowledgement.
  double rate;
  /// Where the CPU time went.
  std::string costs;
};

/// Publishes as fast as the system allows for so long, and waits for all of it to be read.
Flow measure_flow(const System& system, const Traffic& traffic, Seconds duration);

}  // namespace sealbus::bench
