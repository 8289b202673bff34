#include "state/zones.hpp"

#include <algorithm>
#include <utility>

namespace sealbus::state {
namespace {

constexpr std::uint64_t word_bits = 64;

constexpr std::uint64_t place_of(Id entry) { return raw(entry) % ids_per_zone / ids_per_entry; }

void begin(fb::ZoneT& zone, Time time, Id policy) {
  zone = {{}, raw(time), raw(time), {raw(policy)}, std::vector<std::uint64_t>(zone_entries / word_bits)};
}

fb::ZoneT& add(Views& views, Id entry, Time time, bool notable) {
  auto& zone = views.zones.edit(zone_of(entry));
  if (zone.notable.empty()) {
    const auto* policy = views.policy.find();
    begin(zone, time, policy != nullptr ? Id{policy->id} : Id::none);
  }
  zone.earliest = std::min(zone.earliest, raw(time));
  zone.latest = std::max(zone.latest, raw(time));
  if (notable) zone.notable[place_of(entry) / word_bits] |= std::uint64_t{1} << (place_of(entry) % word_bits);
  return zone;
}

bool is_routine(const Tree& tree) {
  const auto is_allowed = [](const Ruling& ruling) { return ruling.verdict == Verdict::allowed; };
  if (!std::ranges::all_of(tree.rulings(), is_allowed)) return false;
  for (Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    if (tree.header(leaf).type() > Type::user_request) return false;
  }
  return true;
}

}  // namespace

void add_to_zone(Views& views, Id entry, Time time, fb::Event event) {
  const bool loads_policy = event == fb::Event::PolicyLoaded;
  auto& zone = add(views, entry, time, loads_policy || event == fb::Event::Refused);
  if (loads_policy) zone.policies.push_back(raw(entry));
}

void add_to_zone(Views& views, const Tree& tree) { add(views, tree.id(), tree.time(), !is_routine(tree)); }

void rebuild_zones(State& state, const std::function<void()>& step) {
  Id policy = Id::none;
  Id zone{UINT64_MAX};
  for (Id id{ids_per_entry}; id < state.log.next(); id = entry_after(id), step()) {
    auto stored = state.log.entry(id);
    if (!stored) continue;
    const Time time = time_at(stored->root<fb::Entry>().time());
    const auto event = stored->root<fb::Entry>().event_type();
    if (std::exchange(zone, zone_of(id)) != zone_of(id)) begin(state.views.zones.edit(zone), time, policy);
    if (event == fb::Event::PolicyLoaded) policy = id;
    if (event == fb::Event::Published) {
      add_to_zone(state.views, Tree(id, std::move(*stored)));
    } else {
      add_to_zone(state.views, id, time, event);
    }
  }
}

bool is_notable(const fb::ZoneT& zone, Id entry) {
  return ((zone.notable[place_of(entry) / word_bits] >> (place_of(entry) % word_bits)) & 1U) != 0;
}

Id policy_at(const fb::ZoneT& zone, Id entry) {
  return Id{*std::prev(std::upper_bound(zone.policies.begin() + 1, zone.policies.end(), raw(entry)))};
}

}  // namespace sealbus::state
