#pragma once

#include <views_generated.h>

#include "state/keys.hpp"
#include "state/storage.hpp"

// What limits need to remember across a restart.
namespace sealbus::state {

/// Consecutive counters of a stream whose messages were denied and not stored.
struct Counted {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  /// That of the last denial.
  std::string code;
};

/// The last such run that begins at or before `counter`.
std::optional<Counted> counted_up_to(Storage& storage, Id stream, std::uint64_t counter = UINT64_MAX - 1);
/// It extends the run before it if it can, so a flood rewrites one row.
void add_counted(Storage& storage, Id stream, Counted counted);

void add_open_session(Storage& storage, Id id, const fb::SessionT& session);
void remove_open_session(Storage& storage, Id id, const fb::SessionT& session);
/// Those that the agent opened, and that have neither been closed nor expired.
std::size_t count_open_sessions(Storage& storage, std::string_view agent, Time now);

}  // namespace sealbus::state
