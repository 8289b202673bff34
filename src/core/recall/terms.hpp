#pragma once

#include <nlohmann/json.hpp>

#include "state/state.hpp"

namespace sealbus::core {

/// What an order to recall names, or its dry run. Throws if that is unclear or does not exist.
fb::RecallOpenedT read_recall_terms(state::State& state, const nlohmann::json& arguments);

/// Throws `not_found` for an id that is no recall's.
const fb::RecallT& known_recall(state::State& state, Id recall);

}  // namespace sealbus::core
