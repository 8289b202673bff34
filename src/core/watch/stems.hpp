#pragma once

#include "core/court.hpp"

namespace sealbus::core {

/// Sets what led to this message: external content if its sender has read any, else a user's request if one
/// lies close upstream. For a request it sets the `input` too.
void find_stem(Court& court, const state::Logged& message, fb::AlertRaisedT& alert);

/// Where the external content entered the bus. This can take many reads, so it is for new alerts only.
Id find_external_input(Court& court, const state::Logged& message);

}  // namespace sealbus::core
