#pragma once

#include "state/tree.hpp"
#include "state/views.hpp"

// The way into the log by time. Each stretch of entries has one row, with the range of its times, so nothing
// rests on the clock only going forward.
namespace sealbus::state {

inline constexpr std::uint64_t zone_entries = 512;
inline constexpr std::uint64_t ids_per_zone = zone_entries * ids_per_entry;

constexpr Id zone_of(Id id) { return Id{raw(id) - raw(id) % ids_per_zone}; }

/// Call these for each entry in order, before its event is applied.
void add_to_zone(Views& views, Id entry, Time time, fb::Event event);
void add_to_zone(Views& views, const Tree& tree);

/// False for routine traffic: allowed requests and results of agents, hand-overs and acknowledgements.
bool is_notable(const fb::ZoneT& zone, Id entry);
/// Whether a listing would find the entry, given that it is this tree or else no tree at all.
bool is_indexed(Views& views, Id id, const fb::Entry& entry, const Tree* tree);
/// The PolicyLoaded entry that was in force for this one.
Id policy_at(const fb::ZoneT& zone, Id entry);

}  // namespace sealbus::state
