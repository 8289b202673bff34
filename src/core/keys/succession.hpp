#pragma once

#include <functional>

#include "core/context.hpp"

// The bus's own keys. `Context::broker.bus` is the card with all the successions in the log.
namespace sealbus::core {

/// Joins the successions of the log and of the broker's key file, which has more after a restore, and takes
/// the file's secrets. Throws `no_bus` if the two do not belong together.
void adopt_broker_key(Context& context, identity::KeyFile file);
/// Records those of the card's successions that the log lacks.
void record_successions(Context& context);
/// The secret of the card's handshake key, or null if the broker's key file does not have it.
const identity::SecretKey* handshake_secret(const identity::KeyFile& broker);

/// How many successions a key file must hold to reach the broker once its earlier keys are retired.
std::size_t successions_to_reach(const identity::BusCard& card);
/// Each agent's latest key, and every token and named operator's key, if it can still connect and has a use.
void visit_live_keys(
    Context& context,
    const std::function<void(const fb::AgentT& holder, identity::KeyId, const fb::KeyT&)>& visit);

}  // namespace sealbus::core
