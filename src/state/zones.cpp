#include "state/zones.hpp"

#include <algorithm>

namespace sealbus::state {
namespace {

constexpr std::uint64_t word_bits = 64;

constexpr std::uint64_t place_of(Id entry) { return raw(entry) % ids_per_zone / ids_per_entry; }

fb::ZoneT& add(Views& views, Id entry, Time time, bool notable) {
  auto& zone = views.zones.edit(zone_of(entry));
  if (zone.notable.empty()) {
    zone.notable.resize(zone_entries / word_bits);
    zone.earliest = zone.latest = raw(time);
    const auto* policy = views.policy.find();
    zone.policies = {policy != nullptr ? policy->id : 0};
  }
  zone.earliest = std::min(zone.earliest, raw(time));
  zone.latest = std::max(zone.latest, raw(time));
  if (notable) zone.notable[place_of(entry) / word_bits] |= std::uint64_t{1} << (place_of(entry) % word_bits);
  return zone;
}

bool is_routine(fb::Event event) {
  return event != fb::Event::PolicyLoaded && event != fb::Event::Refused && event != fb::Event::EpochStarted;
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
  auto& zone = add(views, entry, time, !is_routine(event));
  if (event == fb::Event::PolicyLoaded) zone.policies.push_back(raw(entry));
}

void add_to_zone(Views& views, const Tree& tree) { add(views, tree.id(), tree.time(), !is_routine(tree)); }

bool is_notable(const fb::ZoneT& zone, Id entry) {
  return ((zone.notable[place_of(entry) / word_bits] >> (place_of(entry) % word_bits)) & 1U) != 0;
}

bool is_indexed(Views& views, Id id, const fb::Entry& entry, const Tree* tree) {
  const auto* zone = views.zones.find(zone_of(id));
  if (zone == nullptr || zone->notable.size() != zone_entries / word_bits || zone->policies.empty() ||
      entry.time() < zone->earliest || entry.time() > zone->latest) {
    return false;
  }
  if (entry.event_type() == fb::Event::PolicyLoaded && policy_at(*zone, id) != id) return false;
  return is_notable(*zone, id) || (tree != nullptr ? is_routine(*tree) : is_routine(entry.event_type()));
}

Id policy_at(const fb::ZoneT& zone, Id entry) {
  return Id{*std::prev(std::upper_bound(zone.policies.begin() + 1, zone.policies.end(), raw(entry)))};
}

}  // namespace sealbus::state
