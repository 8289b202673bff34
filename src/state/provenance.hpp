#pragma once

#include "state/state.hpp"

namespace sealbus::state {

/// How a message came by one of its tags.
struct Provenance {
  enum class Way : std::uint8_t { declared, source, role, tool, added, parent, attachment, exposure, store };

  Way way;
  /// The earlier message that passed it on, for the last four ways.
  Id from = Id::none;
};

std::string_view to_string(Provenance::Way way);

/// The ways in which the tag entered the bus at this very message. It reads no other.
std::vector<Provenance> introductions(const Logged& message, std::string_view tag);

/// Every way in which the message got the tag, the most telling first. Empty if it lacks the tag.
std::vector<Provenance> provenance(Log& log, const Logged& message, std::string_view tag);

/// Follows the most telling way back to the message at which the tag entered the bus.
Logged entry_point(Log& log, Logged message, std::string_view tag);

}  // namespace sealbus::state
