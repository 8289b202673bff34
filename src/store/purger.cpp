#include "store/purger.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cstring>

#include "state/keys.hpp"
#include "store/handles.hpp"

namespace sealbus::store {
namespace {

using namespace std::chrono_literals;
using state::Family;

constexpr std::string_view purges = "#purge";
constexpr std::string_view hasty_purges = "#purge!";
constexpr std::string_view ends_key = "#segments";
/// Each pass flushes and rewrites some tables, so unless it is in haste it takes only a share of the time.
constexpr int rest_per_work = 4;

struct Closing {};

template <typename Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// A row of its own for each place: its family, its extent, the size of its first key, and both keys.
std::string pack_place(const Purge::Place& place) {
  std::string row(1, static_cast<char>(place.family));
  return row.append(bytes_of(place.extent)).append(state::key_of(place.first.size())).append(place.first) +=
         place.last;
}

Purge::Place unpack_place(std::string_view row) {
  Purge::Place place{static_cast<Family>(row.front())};
  std::memcpy(&place.extent, row.data() + 1, sizeof place.extent);
  row.remove_prefix(1 + sizeof place.extent);
  const auto size = raw(state::id_at(row, 0));
  place.first = row.substr(sizeof size, size);
  place.last = row.substr(sizeof size + size);
  return place;
}

/// Keys of the views can quote a payload, so a purge names only the stretch that they share with others.
std::pair<std::string, std::string> around(std::string_view key) {
  constexpr std::size_t id_key_bytes = 1 + sizeof(Id);
  const bool begins_with_id = key.size() >= id_key_bytes && key[1] == '\0';
  const std::string prefix(key.substr(0, begins_with_id ? id_key_bytes : key.find('\0')));
  return {prefix, state::end_of(prefix)};
}

}  // namespace

void Purge::add(Family family, std::string_view key, const Extent& extent, state::Haste haste) {
  in_haste = in_haste || haste == state::Haste::at_once;
  if (family == Family::views) {
    auto [first, last] = around(key);
    places.push_back({family, std::move(first), std::move(last)});
    return;
  }
  // Retention goes through the log in order, so its keys make one stretch, and so do their extents.
  const auto last = std::ranges::find(places.rbegin(), places.rend(), family, &Place::family);
  const bool follows = haste == state::Haste::soon && last != places.rend() && key >= last->last;
  const auto adjoins = [&](const Extent& known) {
    return known.segment == extent.segment && known.offset + known.size == extent.offset;
  };
  if (follows && (extent.size == 0 || adjoins(last->extent))) {
    last->last = key;
    last->extent.size += extent.size;
  } else {
    places.push_back({family, std::string(key), std::string(key), extent});
  }
}

Purger::Purger(Database::Handles& handles) : handles_(handles) {
  // A crash can leave values in a segment that no commit points to, and that no erasure would find.
  std::string stored;
  if (handles_.db->Get({}, handles_[Family::views], ends_key, &stored).ok() &&
      stored.size() == sizeof ends_) {
    std::memcpy(ends_.data(), stored.data(), sizeof ends_);
    for (std::size_t family = 0; family < ends_.size(); ++family) {
      handles_.segments[family].wipe_from(ends_.at(family));
    }
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

Purger::~Purger() {
  thread_.request_stop();
  handles_.db->DisableManualCompaction();
}

void Purger::note(state::Storage& batch, const Purge& purge) {
  if (const std::scoped_lock lock(mutex_); failure_) std::rethrow_exception(failure_);
  const std::array ends = {handles_.segments[0].end(), handles_.segments[1].end()};
  if (bytes_of(ends) != bytes_of(ends_)) batch.put(Family::views, ends_key, bytes_of(ends_ = ends));

  for (std::size_t index = 0; index < purge.places.size(); ++index) {
    const auto key = std::string(purge.in_haste ? hasty_purges : purges) +
                     state::key_of(handles_.db->GetLatestSequenceNumber(), index);
    batch.put(Family::views, key, pack_place(purge.places[index]));
  }
}

void Purger::wake(const Purge& purge) {
  const std::scoped_lock lock(mutex_);
  has_work_ = true;
  in_haste_ = in_haste_ || purge.in_haste;
  woken_.notify_one();
}

bool Purger::is_in_haste(state::Storage& storage) {
  bool found = false;
  storage.scan(Family::views, hasty_purges, state::end_of(std::string(hasty_purges)),
               [&](std::string_view /*key*/, std::string_view /*row*/) { return !(found = true); });
  return found;
}

void Purger::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (woken_.wait(lock, stop, [this] { return has_work_; }) && !stop.stop_requested()) {
    has_work_ = in_haste_ = false;
    lock.unlock();
    const auto started = std::chrono::steady_clock::now();
    try {
      pass(stop);
    } catch (...) {
      lock.lock();
      if (!stop.stop_requested()) failure_ = std::current_exception();
      return;
    }
    const auto rest = std::clamp<std::chrono::nanoseconds>(
        rest_per_work * (std::chrono::steady_clock::now() - started), 1s, 30s);
    lock.lock();
    woken_.wait_for(lock, stop, rest, [this] { return in_haste_; });
  }
}

void Purger::pass(const std::stop_token& stop) {
  auto& db = *handles_.db;
  Purge purge;
  rocksdb::WriteBatch done;
  {
    const auto end = state::end_of(std::string(purges));
    const rocksdb::Slice upper(end);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &upper;
    const std::unique_ptr<rocksdb::Iterator> row(db.NewIterator(options, handles_[Family::views]));
    for (row->Seek(purges); row->Valid(); row->Next()) {
      purge.places.push_back(unpack_place(row->value().ToStringView()));
      purge.in_haste = purge.in_haste || row->key().starts_with(hasty_purges);
      handles_.check(done.Delete(handles_[Family::views], row->key()));
    }
    handles_.check(row->status());
  }
  if (purge.empty()) return;

  await_readers(stop);
  // Wiping needs no room on the disk, and makes some for the rest.
  wipe(purge, stop);
  compact(purge);
  // A reader keeps the tables that it began with, and this deletes those that nobody needs any more.
  if (purge.in_haste) await_readers(stop);
  handles_.check(db.DisableFileDeletions());
  handles_.check(db.EnableFileDeletions(/*force=*/false));

  rocksdb::WriteOptions synced;
  synced.sync = true;
  handles_.check(db.Write(synced, &done));
}

void Purger::await_readers(const std::stop_token& stop) {
  const auto now = handles_.db->GetLatestSequenceNumber();
  for (std::uint64_t oldest = 0; handles_.db->GetIntProperty("rocksdb.oldest-snapshot-sequence", &oldest) &&
                                 oldest != 0 && oldest <= now;) {
    pause(stop);
  }
}

void Purger::wipe(const Purge& purge, const std::stop_token& stop) {
  // The other side of `hold_segments`.
  const File folder(::open(handles_.directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  while (::flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0) pause(stop);
  for (const auto& place : purge.places) {
    if (stop.stop_requested()) throw Closing{};
    if (place.extent.size > 0) handles_.segments[static_cast<std::size_t>(place.family)].wipe(place.extent);
  }
}

void Purger::compact(const Purge& purge) {
  // Only when every family is flushed do the write-ahead logs go.
  handles_.check(handles_.db->Flush({}, handles_.families));

  // Neighbouring stretches lie in the same tables, which are better rewritten once.
  constexpr std::uint64_t near_ids = 4096 * state::ids_per_entry;
  const auto is_near = [](const Purge::Place& one, const Purge::Place& next) {
    if (one.family != next.family) return false;
    if (one.family == Family::views) return next.first <= one.last;
    return raw(state::last_id(next.first)) <= raw(state::last_id(one.last)) + near_ids;
  };
  auto places = purge.places;
  // The views come first, so that the manifest is written again after their keys have gone.
  std::ranges::sort(places, [](const Purge::Place& one, const Purge::Place& other) {
    return std::tie(other.family, one.first) < std::tie(one.family, other.first);
  });
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  for (auto next = places.begin(); next != places.end();) {
    auto stretch = *next;
    for (++next; next != places.end() && is_near(stretch, *next); ++next) {
      stretch.last = std::max(stretch.last, next->last);
    }
    const rocksdb::Slice first(stretch.first);
    const rocksdb::Slice last(stretch.last);
    handles_.check(handles_.db->CompactRange(options, handles_[stretch.family], &first, &last));
  }
}

void Purger::pause(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  woken_.wait_for(lock, stop, 20ms, [] { return false; });
  if (stop.stop_requested()) throw Closing{};
}

}  // namespace sealbus::store
