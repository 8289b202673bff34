#pragma once

#include "state/state.hpp"
#include "store/remains.hpp"

namespace sealbus::recovery {

/// Cuts out of an event what the state does not have. False if it cannot do without, or is of a kind that is
/// not known to be safe after a loss.
bool mend(state::State& state, fb::EventUnion& event);

/// Appends an entry of a damaged log under its old id and with its old rulings, which rebuilds the views.
/// If it `follows_loss`, it may rest on something that is gone; this then returns why it was left out.
std::optional<std::string_view> take_over(state::State& state, const store::Remains& remains, Id id,
                                          wire::Buffer entry, bool follows_loss);

/// Appends the signed order at `id` again, under a new id. False if it cannot be read or its key is unknown.
bool repeat_order(state::State& state, const store::Remains& remains, Id id);

}  // namespace sealbus::recovery
