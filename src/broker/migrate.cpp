#include "broker/migrate.hpp"

#include <spdlog/spdlog.h>

#include "state/state.hpp"
#include "state/zones.hpp"
#include "store/format.hpp"

namespace sealbus::broker {
namespace {

constexpr std::size_t entries_per_commit = 4096;

struct Migration {
  state::State& state;
  const identity::KeyFile& broker;
  Time now;
  /// To be called after each entry: it commits now and then.
  std::function<void()> step;
};

/// A step only adds rows that the older program ignores, and can be run again on its own half-done work.
using Step = void (*)(const Migration&);

void sign_the_log(const Migration& migration) {
  migration.state.chain.backfill(migration.broker.bus.id, migration.broker.key, migration.now,
                                 migration.step);
}

void index_by_time(const Migration& migration) {
  auto& state = migration.state;
  state.views.zones.erase_between(Id::none, state.log.next());
  // A zone begins with the policy of its time, and the view has today's.
  Id policy = Id::none;
  for (Id id = state.log.horizon.first_entry(); id < state.log.next(); id = state::entry_after(id)) {
    const auto stored = state.log.entry(id).value();
    const auto& entry = stored.root<fb::Entry>();
    const bool begins_zone = state.views.zones.find(state::zone_of(id)) == nullptr;
    if (entry.event_type() == fb::Event::Published) {
      add_to_zone(state.views, state::Tree(id, stored));
    } else {
      add_to_zone(state.views, id, time_at(entry.time()), entry.event_type());
    }
    if (begins_zone) state.views.zones.edit(state::zone_of(id)).policies.front() = raw(policy);
    if (entry.event_type() == fb::Event::PolicyLoaded) policy = id;
    migration.step();
  }
}

constexpr Step from_format_1[] = {sign_the_log, index_by_time};

}  // namespace

std::unique_ptr<store::Transaction> migrate(store::Database& database, const identity::KeyFile& broker) {
  auto transaction = database.writer();
  if (database.format() == store::current_format) return transaction;

  state::State state(*transaction);
  // The core refuses another bus's data, and that must find it unchanged.
  if (state.views.keys.find(broker.bus.operator_key.id()) == nullptr &&
      raw(state.log.next()) > state::ids_per_entry) {
    return transaction;
  }
  spdlog::info("Migrating {} log entries from data format {} to {}.",
               raw(state.log.next()) / state::ids_per_entry - 1, database.format(), store::current_format);
  const auto commit = [&] {
    state.views.flush();
    transaction->commit();
  };
  std::size_t entries = 0;
  const Migration migration{state, broker, wall_clock(), [&] {
                              if (++entries % entries_per_commit == 0) commit();
                            }};
  for (const Step step : from_format_1) {
    step(migration);
    commit();
  }
  database.mark_current();
  return transaction;
}

}  // namespace sealbus::broker
