#include "recovery/restore.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "cluster/transfer.hpp"
#include "identity/key_file.hpp"
#include "policy/load.hpp"
#include "recovery/backup.hpp"
#include "recovery/opened.hpp"
#include "recovery/staging.hpp"

namespace sealbus::recovery {
namespace {

namespace fs = std::filesystem;

identity::KeyFile key_for(const BusDirectory& bus, const Backup& backup) {
  const auto file = bus.key_file(broker_name);
  if (fs::exists(file)) {
    if (auto key = identity::load_key_file(file); identity::to_hex(key.bus.id) == backup.bus) return key;
  }
  throw Error(code::no_bus(
      fmt::format("{} is {}.", printable(file.string()),
                  fs::exists(file) ? "from another bus than the backup" : "missing"),
      fmt::format("A backup has no secrets. Put broker.key and operator.key of bus {} there first.",
                  printable(backup.bus))));
}

/// The database that is being replaced, as a witness of what happened after the backup.
class Witness {
 public:
  Witness(const Staging& staging, const fs::path& replaced, state::Log& backup, Rewind& report)
      : end_of_backup_(backup.next()) {
    if (!fs::exists(replaced)) return;
    const Id last{raw(end_of_backup_) - state::ids_per_entry};
    remains_.emplace(replaced, staging / "remains", state::key_of(last));
    continues_backup_ =
        remains_->get(state::Family::log, state::key_of(last)) == backup.entry(last).value().bytes();
    for_each_entry(*remains_, end_of_backup_, [&](Id id, const wire::Buffer& /*entry*/) { last_ = id; });

    std::string why_not = "The replaced database does not go on from where the backup ends.";
    auto opened = Opened::clone(replaced, staging / "clone", why_not);
    // A trimmed entry may still lie in a table, while those after it are gone.
    const bool is_trimmed = opened && opened->state.log.horizon.is_trimmed(end_of_backup_);
    if (is_trimmed) why_not = "Retention has trimmed the replaced database past the backup's end.";
    (continues_backup_ && !is_trimmed ? whole_ : apart_) = std::move(opened);
    if (!whole_) report.damage.push_back(std::move(why_not));
  }

  /// Null unless it knows all that happened.
  [[nodiscard]] state::State* whole() const { return whole_ ? &whole_->state : nullptr; }
  [[nodiscard]] Id last() const { return last_; }

  void tell(Rewinder& rewinder, Opened& restored) const {
    if (!remains_) return;
    for_each_entry(*remains_, end_of_backup_, [&](Id id, wire::Buffer entry) {
      rewinder.learn_from(*remains_, id, std::move(entry), continues_backup_);
      restored.commit_if_large();
    });
    if (apart_) rewinder.learn_from_views(apart_->state);
  }

 private:
  Id end_of_backup_;
  Id last_ = Id::none;
  bool continues_backup_ = false;
  std::optional<store::Remains> remains_;
  std::unique_ptr<Opened> whole_;
  /// It opens, but its log does not hold the backup's end.
  std::unique_ptr<Opened> apart_;
};

Rewind rewind(const fs::path& database, const Staging& staging, const fs::path& replaced,
              const policy::Policy& policy, const std::string& policy_text, const identity::KeyFile& key,
              Time now) {
  Opened restored(database);
  restored.database.read_through();
  Rewind report;
  const Witness witness(staging, replaced, restored.state.log, report);
  auto* const whole = witness.whole();
  const Id end = whole != nullptr ? whole->log.next() : Id::none;
  if (end != restored.state.log.next())
    report.losses.push_back({restored.state.log.next(), end, "after the backup"});
  report.exposure_is_assumed = whole == nullptr;

  restored.state.chain.resume(key.bus.id, key.key, now);
  Rewinder rewinder(restored.state, now, report);
  rewinder.start_epoch(fb::Rewind::restore, witness.last());
  witness.tell(rewinder, restored);
  whole != nullptr ? rewinder.copy_exposure(*whole) : rewinder.assume_exposure(policy);
  // A broker that runs alone would log its file when it starts.
  if (policy.cluster) restored.state.record(now, state::event(fb::PolicyLoadedT{.text = policy_text}));
  restored.state.chain.sign(now);
  restored.commit();
  return report;
}

}  // namespace

Rewind restore(const BusDirectory& bus, const fs::path& folder) {
  const auto backup = Backup::load(folder);
  const auto key = key_for(bus, backup);
  const Staging staging(bus);
  require_room(bus.data(), backup.bytes());
  const BusDirectory copy{staging / "backup"};
  check_files(folder, backup, copy.root);
  if (!fs::exists(copy.data() / "db")) {
    throw Error(code::bad_backup("The backup lists no database.", "Use another backup."));
  }

  // The policy is not rewound: it may have been made stricter since.
  const auto policy_text = (fs::exists(bus.policy_file()) ? bus : copy).read_policy();
  const auto policy = policy::load_policy(policy_text, bus.policy_file().string()).or_throw();
  auto replaced = staging.current();
  std::optional<cluster::Transfer> shared;
  if (policy->cluster) {
    // A drill in an empty directory must not rewind the real bus.
    if (!fs::exists(bus.policy_file())) {
      throw Error(
          code::cluster_mismatch("The backup's policy has [cluster], and this directory has no sealbus.toml.",
                                 "Copy that file here. Keep the table to replace the cluster's log, or "
                                 "remove it for a broker that runs alone."));
    }
    shared.emplace(*policy->cluster, backup.bus, "sealbus restore").require_stopped();
    if (shared->download(staging / "shared")) replaced = staging / "shared";
  }
  const Time now = wall_clock();
  auto report = rewind(copy.data() / "db", staging, replaced, *policy, policy_text, key, now);
  if (shared) shared->upload(copy.data() / "db");

  if (!fs::exists(bus.policy_file())) create_file(bus.policy_file(), policy_text, 0644);
  if (!fs::exists(bus.card_file()))
    identity::save_bus_card(bus.card_file(), identity::load_bus_card(copy.card_file()));
  report.replaced = staging.install(copy.data() / "db", now);
  return report;
}

}  // namespace sealbus::recovery
