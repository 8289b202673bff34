#include "state/views.hpp"

namespace sealbus::state {

Views::Views(Storage& storage)
    : agents(storage, View::agents),
      alerts(storage, View::alerts),
      open_alerts(storage, View::open_alerts),
      trust(storage, View::trust),
      keys(storage, View::keys),
      curve_keys(storage, View::curve_keys),
      successions(storage, View::successions),
      policy(storage, View::policy),
      epoch(storage, View::epoch),
      sessions(storage, View::sessions),
      members(storage, View::members),
      stores(storage, View::stores),
      shares(storage, View::shares),
      queues(storage, View::queues),
      dead_letters(storage, View::dead_letters),
      zones(storage, View::zones),
      quarantines(storage, View::quarantines),
      containment(storage, View::containment),
      calls(storage, View::calls),
      open_calls(storage, View::open_calls),
      holds(storage, View::holds),
      idempotency(storage, View::idempotency),
      pins(storage, View::pins),
      declarations(storage, View::declarations),
      recalls(storage, View::recalls),
      blocklist(storage, View::blocklist) {}

void Views::flush() {
  [](auto&... tables) { (tables.flush(), ...); }(alerts, open_alerts, trust);
  zones.flush();
  epoch.flush();
  successions.flush();
  [](auto&... tables) { (tables.flush(), ...); }(agents, keys, curve_keys, policy, sessions, members, stores,
                                                 shares, queues, dead_letters, quarantines, containment,
                                                 calls, open_calls, holds, idempotency, pins, declarations);
  recalls.flush();
  blocklist.flush();
}

}  // namespace sealbus::state
