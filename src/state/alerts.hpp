#pragma once

#include "state/views.hpp"

// What alerts and changes of trust do to the views.
namespace sealbus::state {

/// Two alerts with the same identity are about the same thing.
std::string identity_of(const fb::AlertRaisedT& alert);

void note_alert(Views& views, Id id, Time time, const fb::AlertRaisedT& raised);
void close_alert(Views& views, Time time, const fb::AlertAcknowledgedT& acknowledged);
void note_trust(Views& views, Time time, const fb::TrustChangedT& change);

}  // namespace sealbus::state
