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
  auto& zone = add(views, entry, time,
                   loads_policy || event == fb::Event::Refused || event == fb::Event::EpochStarted);
  if (loads_policy) zone.policies.push_back(raw(entry));
}

void add_to_zone(Views& views, const Tree& tree) { add(views, tree.id(), tree.time(), !is_routine(tree)); }

bool is_notable(const fb::ZoneT& zone, Id entry) {
  return ((zone.notable[place_of(entry) / word_bits] >> (place_of(entry) % word_bits)) & 1U) != 0;
}

Id policy_at(const fb::ZoneT& zone, Id entry) {
  return Id{*std::prev(std::upper_bound(zone.policies.begin() + 1, zone.policies.end(), raw(entry)))};
}

}  // namespace sealbus::state
