#include "recovery/salvage.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "broker/migrate.hpp"
#include "cluster/copy.hpp"
#include "policy/load.hpp"
#include "recovery/opened.hpp"
#include "recovery/rebuild.hpp"
#include "recovery/staging.hpp"
#include "store/copies.hpp"

namespace sealbus::recovery {
namespace {

namespace fs = std::filesystem;

std::uint64_t bytes_in(const fs::path& folder) {
  std::uint64_t bytes = 0;
  for (const auto& file : files_in(folder)) bytes += fs::file_size(folder / file);
  return bytes;
}

void note_loss(Rewind& report, Id first, Id end, std::string_view why) {
  auto& losses = report.losses;
  if (!losses.empty() && losses.back().end == first && losses.back().why == why) {
    losses.back().end = end;
  } else {
    losses.push_back({first, end, std::string(why)});
  }
}

/// All up to the damage if that is in the write-ahead log alone, and otherwise an empty database.
std::unique_ptr<Opened> foundation(const Staging& staging, const identity::KeyFile& key) {
  const auto folder = staging / "db";
  std::string why_not;
  if (store::copy_up_to_damage(staging.current(), folder) && Opened::if_whole(folder, why_not)) {
    store::Database copy(folder);
    broker::migrate(copy, key);
  } else {
    fs::remove_all(folder);
  }
  return std::make_unique<Opened>(folder);
}

/// Only the views know what stood in the place of a payload or an entry that was removed on purpose.
void require_full_log(const store::Remains& remains, const std::string& damage) {
  for_each_entry(remains, Id::none, [&](Id /*id*/, const wire::Buffer& entry) {
    const auto kind = entry.root<fb::Entry>().event_type();
    if (kind != fb::Event::Erased && kind != fb::Event::Expired) return;
    throw Error(code::storage_failed(
        damage + " After retention or erasure, only damage to the write-ahead log can be salvaged.",
        "Nothing was changed. Run `sealbus restore`, which uses what can be read here."));
  });
}

void rebuild(const store::Remains& remains, Opened& rebuilt, const policy::Policy& policy, Time now,
             Rewind& report) {
  Id expected = rebuilt.state.log.next();
  std::vector<Id> left_out;
  for_each_entry(remains, expected, [&](Id id, wire::Buffer entry) {
    if (id > expected) note_loss(report, expected, id, "unreadable");
    expected = state::successor_of(id, entry.root<fb::Entry>());
    const auto why_not = take_over(rebuilt.state, remains, id, std::move(entry), !report.losses.empty());
    if (why_not) {
      note_loss(report, id, expected, *why_not);
      left_out.push_back(id);
    }
    rebuilt.commit_if_large();
  });
  if (!remains.has_last_write()) note_loss(report, expected, Id::none, "unreadable, if they were used");
  report.exposure_is_assumed = !report.losses.empty();

  Rewinder rewinder(rebuilt.state, now, report);
  rewinder.start_epoch(fb::Rewind::salvage, expected);
  for (const Id id : left_out)
    rewinder.learn_from(remains, id, wire::Buffer(remains.get(state::Family::log, state::key_of(id)).value()),
                        true);
  if (report.exposure_is_assumed) rewinder.assume_exposure(policy);
  rebuilt.state.chain.sign(now);
  rebuilt.commit();
}

}  // namespace

std::optional<Rewind> salvage(const broker::BusDirectory& bus) {
  const auto policy = policy::load_policy(bus.read_policy(), bus.policy_file().string()).or_throw();
  const auto key = identity::load_key_file(bus.key_file(broker_name));
  const Staging staging(bus);
  cluster::refuse_copy(staging.current());
  if (!fs::exists(staging.current())) {
    throw Error(code::not_found(fmt::format("There is no {}.", printable(staging.current().string())),
                                "Run `sealbus restore` with a backup."));
  }
  // A clone that fails for want of space must not pass for a damaged one.
  require_room(bus.data(), 0);
  std::string why_not;
  if (Opened::clone(staging.current(), staging / "clone", why_not)) return std::nullopt;
  require_room(bus.data(), 2 * bytes_in(staging.current()));

  Rewind report;
  const Time now = wall_clock();
  {
    const auto rebuilt = foundation(staging, key);
    const store::Remains remains(staging.current(), staging / "remains",
                                 state::key_of(rebuilt->state.log.next()));
    if (raw(rebuilt->state.log.next()) == state::ids_per_entry) require_full_log(remains, why_not);
    rebuilt->state.chain.resume(key.bus.id, key.key, now);
    report.damage = remains.damage();
    report.damage.insert(report.damage.begin(), why_not);
    rebuild(remains, *rebuilt, *policy, now, report);
  }
  report.replaced = staging.install(staging / "db", now);
  return report;
}

}  // namespace sealbus::recovery
