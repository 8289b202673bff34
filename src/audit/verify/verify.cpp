#include "audit/verify/verify.hpp"

#include <fmt/format.h>

#include <deque>
#include <future>
#include <sstream>

#include "audit/verify/fields.hpp"
#include "audit/verify/ledger.hpp"
#include "audit/verify/removals.hpp"
#include "audit/verify/vetted.hpp"
#include "base/text.hpp"
#include "state/keyring.hpp"
#include "state/zones.hpp"
#include "store/database.hpp"
#include "store/format.hpp"

namespace sealbus::audit {
namespace {

using state::Checkpoint;
using state::entry_after;
using state::ids_per_entry;

constexpr std::size_t entries_per_task = 64;
/// Whoever appends without the broker's key, as a tool for repairs might, may overstep the interval a little.
constexpr std::uint64_t most_unsigned_entries = 4 * state::entries_per_checkpoint;

class Verification {
 public:
  Verification(store::Database& database, const identity::BusCard& card, std::vector<Checkpoint> saved)
      : database_(database), signers_(card, state::successions_of(state_)), saved_(std::move(saved)) {}

  Findings run(const Progress& progress) {
    findings_.first_entry = stretch_ = state_.log.horizon.first_entry();
    findings_.first_payload = state_.log.horizon.first_payload();
    findings_.last_entry = Id{raw(state_.log.next()) - ids_per_entry};
    learn_keys();
    check_saved();
    meet_saved(Id{raw(stretch_) - ids_per_entry});
    if (walk(progress)) finish();
    return std::move(findings_);
  }

 private:
  void learn_keys() {
    state_.views.keys.scan([&](std::string_view key, const fb::KeyT& row) {
      const identity::KeyId id{raw(state::last_id(key))};
      const auto certificate = row.certificate ? wire::unpack(state::chain_of(state_, row)) : std::nullopt;
      ++findings_.certificates;
      if (!certificate || certificate->key.id() != id || !signers_.learn(*certificate)) {
        findings_.add(fmt::format("The operator did not certify key {}.", to_string(id)));
      } else if (certificate->expires != identity::never &&
                 !identity::has_passed(time_at(row.expires), certificate->expires)) {
        findings_.add(fmt::format("The views let key {} outlast its certificate.", to_string(id)));
      }
    });
  }

  void check_saved() {
    std::ranges::sort(saved_, std::greater(), &Checkpoint::entry);
    std::erase_if(saved_, [&](const Checkpoint& saved) {
      const auto name = fmt::format("The saved checkpoint at entry {}", raw(saved.entry));
      if (const auto fault = signers_.fault(saved); !fault.empty()) {
        findings_.add(fmt::format("{} is not the broker's: {}.", name, fault));
      } else if (saved.entry > findings_.last_entry) {
        findings_.add(
            fmt::format("{} is past the log's end, {}: the log has been shortened, or is an older copy.",
                        name, raw(findings_.last_entry)));
      } else if (entry_after(saved.entry) < findings_.first_entry) {
        findings_.add(fmt::format("{} proves nothing of this log, which has been trimmed up to {}.", name,
                                  raw(findings_.first_entry)));
      } else {
        return false;
      }
      return true;
    });
  }

  /// Only for progress. Ids jump at a restore, and the zones then say about how many were used.
  std::uint64_t count_entries() {
    std::uint64_t zones = 0;
    const auto prefix = state::key_of(state::View::zones);
    storage_->scan(state::Family::views, prefix, state::end_of(prefix),
                   [&](std::string_view /*key*/, std::string_view /*row*/) { return ++zones > 0; });
    return std::min(zones * state::zone_entries,
                    (raw(state_.log.next()) - raw(findings_.first_entry)) / ids_per_entry);
  }

  /// False if it gave up. The entries are examined on all cores, and then taken in order.
  bool walk(const Progress& progress) {
    const Id end = state_.log.next();
    const auto total = count_entries();
    const std::size_t tasks = 2 * std::max(1U, std::thread::hardware_concurrency());
    std::deque<std::future<std::vector<Examined>>> pending;
    Id planned = findings_.first_entry;
    for (Id next = planned; next < end;) {
      for (; planned < end && pending.size() < tasks; planned = planned + entries_per_task * ids_per_entry) {
        pending.push_back(
            std::async(std::launch::async, [this, planned, end] { return examine(planned, end); }));
      }
      const auto done = pending.front().get();
      pending.pop_front();
      for (const auto& examined : done) {
        take(examined);
        next =
            examined.entry ? state::successor_of(next, examined.entry->root<fb::Entry>()) : entry_after(next);
        if (next == entry_after(examined.id)) continue;
        // The tasks were planned for ids that follow each other.
        pending.clear();
        planned = next;
        break;
      }
      if (progress) progress(findings_.entries, std::max<std::size_t>(total, findings_.entries));
      if (findings_.problem_count > Findings::most_listed) return false;
    }
    return true;
  }

  std::vector<Examined> examine(Id first, Id end) const {
    const auto storage = vetted(database_.snapshot());
    Examiner examiner(*storage, signers_);
    std::vector<Examined> examined;
    examined.reserve(entries_per_task);
    for (Id id = first; id < end && examined.size() < entries_per_task; id = entry_after(id)) {
      examined.push_back(examiner.examine(id));
    }
    return examined;
  }

  void take(const Examined& examined) {
    const Id id = examined.id;
    ++findings_.entries;
    ++stretch_entries_;
    findings_.payloads += examined.payloads;
    if (!examined.fault.empty()) findings_.add(fmt::format("Entry {}: {}.", raw(id), examined.fault));
    is_readable_ = is_readable_ && examined.entry;
    if (examined.entry) {
      if (const auto* tree = examined.entry->root<fb::Entry>().event_as_Published()) {
        ++findings_.signatures;
        findings_.messages += tree->seal()->count();
      }
      removals_.read(examined);
      if (is_readable_) ledger_.read(id, *examined.entry);
    }
    link_ = wire::link_digest(link_, id, examined.content);
    meet_saved(id);
    meet_stored(id);
  }

  void meet_saved(Id id) {
    for (; !saved_.empty() && saved_.back().entry <= id; saved_.pop_back()) {
      if (saved_.back().entry == id && saved_.back().link == link_) continue;
      findings_.add(
          fmt::format("The log up to entry {} is not the one that the saved checkpoint signs: history has "
                      "been rewritten since {}.",
                      raw(id), format_time(saved_.back().time)));
    }
  }

  void meet_stored(Id id) {
    const auto row = storage_->get(state::Family::views, state::key_of(state::View::checkpoints, id));
    if (!row) return;
    const auto checkpoint = Checkpoint::unpack(id, *flatbuffers::GetRoot<fb::Checkpoint>(row->data()));
    if (const auto fault = signers_.fault(checkpoint); !fault.empty()) {
      return findings_.add(
          fmt::format("The checkpoint at entry {} is not the broker's: {}.", raw(id), fault));
    }
    ++findings_.checkpoints;
    // Going on from the signed link finds the next damage too, instead of this one again.
    if (std::exchange(link_, checkpoint.link) != checkpoint.link) {
      findings_.add(fmt::format("The chain is broken: an entry from {} to {} has been changed.",
                                raw(stretch_), raw(id)));
    }
    check_stretch(id);
    stretch_ = entry_after(id);
    findings_.last_checkpoint = checkpoint;
  }

  void check_stretch(Id last) {
    if (std::exchange(stretch_entries_, 0) <= most_unsigned_entries) return;
    findings_.add(fmt::format("The checkpoints between entries {} and {} have been removed.", raw(stretch_),
                              raw(last)));
  }

  void finish() {
    check_stretch(findings_.last_entry);
    if (!findings_.last_checkpoint) findings_.add("The log has no checkpoint of this bus's broker.");
    const auto prefix = state::key_of(state::View::checkpoints);
    storage_->scan(state::Family::views, prefix + state::key_of(state_.log.next()), state::end_of(prefix),
                   [&](std::string_view key, std::string_view /*row*/) {
                     findings_.add(fmt::format("The log has been shortened: it had reached entry {}.",
                                               raw(state::last_id(key))));
                     return false;
                   });
    removals_.compare();
    if (is_readable_) ledger_.compare();
  }

  store::Database& database_;
  std::unique_ptr<state::Storage> storage_ = vetted(database_.snapshot());
  state::State state_{*storage_};
  Signers signers_;
  /// Those that the walk has yet to reach, the nearest last.
  std::vector<Checkpoint> saved_;
  Findings findings_;
  Removals removals_{state_.log, findings_};
  Ledger ledger_{state_, findings_};
  Digest link_ = state_.log.horizon.link();
  /// The first entry after the last checkpoint.
  Id stretch_ = Id::none;
  std::size_t stretch_entries_ = 0;
  bool is_readable_ = true;
};

}  // namespace

Findings verify_log(const std::filesystem::path& database, const identity::BusCard& card,
                    std::vector<Checkpoint> saved, const Progress& progress) {
  if (!std::filesystem::exists(database / "CURRENT")) {
    throw Error(code::no_bus(fmt::format("There is no database in {}.", printable(database.string())),
                             "Name a bus directory or a backup with --dir."));
  }
  store::Database frozen(database, store::Database::Durability::frozen);
  if (frozen.format() < store::current_format) {
    throw Error(code::unsupported_version("The data has format 1, whose log has no chain.",
                                          "Run `sealbus audit checkpoint` there once, which migrates it."));
  }
  return Verification(frozen, card, std::move(saved)).run(progress);
}

std::vector<Checkpoint> read_checkpoints(std::string_view text, const identity::BusId& bus) {
  std::vector<Checkpoint> checkpoints;
  std::istringstream lines{std::string(text)};
  const auto refuse = [](std::string reason) {
    return Error(code::invalid_input(std::move(reason),
                                     "Give a file that `sealbus audit checkpoint` wrote for this bus."));
  };
  try {
    for (std::string line; next_line(lines, line);) {
      const auto saved = nlohmann::json::parse(line);
      if (bytes_in<identity::BusId>(saved.at("bus")) != bus)
        throw refuse("The checkpoint is of another bus.");
      checkpoints.push_back({id_in(saved.at("entry")), time_at(saved.at("time_ms")),
                             bytes_in<Digest>(saved.at("link")), key_in(saved.at("key")),
                             bytes_in<identity::Signature>(saved.at("signature"))});
    }
  } catch (const nlohmann::json::exception&) {
    throw refuse(fmt::format("Line {} of the file is not a checkpoint in UTF-8.", checkpoints.size() + 1));
  }
  if (checkpoints.empty()) throw refuse("The file holds no checkpoint.");
  return checkpoints;
}

}  // namespace sealbus::audit
