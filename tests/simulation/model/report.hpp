#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sealbus::simulation {

/// Numbered as in docs/security.md.
enum class Promise : std::uint8_t {
  none,
  signed_only,
  allowed_only,
  taint_grows,
  durable,
  at_most_once,
  recorded,
  granted
};

struct Breach {
  Promise promise;
  std::string what;
};

struct Report {
  std::vector<Breach> breaches;
  /// How often each kind of thing happened.
  std::map<std::string, std::size_t, std::less<>> counts;
  /// Of every entry and frame, in order.
  std::size_t fingerprint = 0;
};

}  // namespace sealbus::simulation
