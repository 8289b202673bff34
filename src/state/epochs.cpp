#include "state/epochs.hpp"

#include <algorithm>

#include "state/apply.hpp"

namespace sealbus::state {

const fb::EpochT& epoch_of(State& state) {
  static const fb::EpochT first;
  const auto* row = state.views.epoch.find();
  return row != nullptr ? *row : first;
}

bool predates_epoch(State& state, Id id) { return id != Id::none && raw(id) < epoch_of(state).first; }

void start_epoch(State& state, Id id, Time time, const fb::EpochStartedT& started) {
  auto& epoch = state.views.epoch.edit();
  epoch = {{}, epoch.number + 1, raw(id), raw(time), started.cause, started.exposure_is_assumed, true};

  // A command that was only waiting may have run since, so its idempotency key must not come free.
  std::vector<Id> open;
  state.views.open_calls.scan(
      [&](std::string_view key, const fb::PointerT& /*empty*/) { open.push_back(last_id(key)); });
  for (const Id command : open) {
    auto& call = state.views.calls.edit(command);
    call.dispatches = std::max(call.dispatches, 1U);
  }
}

}  // namespace sealbus::state
