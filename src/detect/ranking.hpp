#pragma once

#include <alerts_generated.h>

namespace sealbus::detect {

constexpr fb::Severity severity_of(fb::AlertKind kind, fb::Stem stem) {
  switch (kind) {
    case fb::AlertKind::crossing:
      return stem == fb::Stem::external ? fb::Severity::low : fb::Severity::info;
    case fb::AlertKind::incident:
      return stem == fb::Stem::user_request ? fb::Severity::medium : fb::Severity::high;
    case fb::AlertKind::breach:
      return fb::Severity::critical;
    case fb::AlertKind::surge:
      return fb::Severity::high;
    default:
      return fb::Severity::medium;
  }
}

/// The higher, the sooner to look: by severity, then what external content caused before what a user asked.
constexpr unsigned rank_of(fb::Severity severity, fb::Stem stem) {
  const unsigned within = stem == fb::Stem::external ? 2 : stem == fb::Stem::unknown ? 1 : 0;
  return 10 * static_cast<unsigned>(severity) + within;
}

}  // namespace sealbus::detect
