#include "core/replay_start.hpp"

namespace sealbus::core {

void start_at_horizon(state::State& recorded, state::State& scratch) {
  const auto horizon = raw(recorded.log.horizon.first_entry());
  if (horizon == state::ids_per_entry) return;
  scratch.log.begin_at(recorded.log.horizon);
  auto& from = recorded.views;
  auto& to = scratch.views;
  const auto rewind = [&](state::Exposure& exposure) {
    std::erase_if(exposure, [&](const auto& mark) { return mark->message >= horizon; });
  };

  from.agents.scan([&](std::string_view key, fb::AgentT agent) {
    rewind(agent.exposure);
    rewind(agent.sessionless);
    agent.has_received = false;
    to.agents.edit(state::name_at(key, 1)) = std::move(agent);
  });
  from.keys.scan([&](std::string_view key, fb::KeyT row) {
    row.revoked = false;
    row.revoked_from = UINT64_MAX;
    to.keys.edit(state::last_id(key)) = std::move(row);
  });
  from.stores.scan([&](std::string_view key, fb::StoredT stored) {
    rewind(stored.here);
    rewind(stored.below);
    const auto store = key.substr(1, key.find('\0') - 1);
    to.stores.edit(store, state::name_at(key, store.size() + 2)) = std::move(stored);
    to.stores.flush();
  });
  from.sessions.scan([&](std::string_view key, const fb::SessionT& session) {
    const Id id = state::last_id(key);
    if (raw(id) >= horizon) return;
    auto& unused = to.sessions.edit(id);
    unused.opener = session.opener;
    unused.parent = session.parent;
    unused.expires = session.expires;
    unused.max_commands = session.max_commands;
    unused.opened = session.opened;
    from.members.scan(
        [&](std::string_view member, fb::MembershipT row) {
          rewind(row.exposure);
          to.members.edit(id, state::name_at(member, 1 + sizeof(Id))) = std::move(row);
        },
        id);
    to.flush();
  });
}

}  // namespace sealbus::core
