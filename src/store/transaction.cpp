#include <rocksdb/snapshot.h>
#include <rocksdb/utilities/write_batch_with_index.h>

#include <cstring>

#include "base/limits.hpp"
#include "store/handles.hpp"

namespace sealbus::store {
namespace {

using state::Family;

/// Below this, a second sync would cost more than the copies that it saves.
constexpr std::size_t smallest_extent = 32 * limits::kib;

/// The last byte of each value outside the views: what the bytes before it are.
constexpr char value_itself = 0;
constexpr char extent_of_value = 1;

class BatchedStorage final : public Transaction {
 public:
  BatchedStorage(Database::Handles& handles, bool frozen)
      : handles_(handles), batch_(rocksdb::BytewiseComparator(), 0, /*overwrite_key=*/true) {
    if (frozen) snapshot_.emplace(handles_.db.get());
  }

  std::optional<std::string> get(Family family, std::string_view key) override {
    auto value = get_stowed(family, key);
    if (!value || family == Family::views) return value;
    return resolve(family, std::move(*value));
  }

  void scan(Family family, std::string_view first, std::string_view end,
            const state::Visitor& visit) override {
    walk(family, first, end, visit, true);
  }
  void scan_back(Family family, std::string_view first, std::string_view end,
                 const state::Visitor& visit) override {
    walk(family, first, end, visit, false);
  }

  void put(Family family, std::string_view key, std::string_view value) override {
    if (family != Family::views) value = stow(family, value);
    handles_.check(batch_.Put(handles_[family], key, value));
  }
  void erase(Family family, std::string_view key) override {
    handles_.check(batch_.Delete(handles_[family], key));
  }

  void purge(Family family, std::string_view key, state::Haste haste) override {
    if (!handles_.purger || snapshot_) return;
    const auto stowed = family == Family::views ? std::nullopt : get_stowed(family, key);
    const bool has_extent = stowed && stowed->back() == extent_of_value;
    purge_.add(family, key, has_extent ? extent_in(*stowed) : Extent{}, haste);
  }
  bool is_purging() override { return Purger::is_in_haste(*this); }

  [[nodiscard]] std::size_t pending_bytes() const override {
    return batch_.GetWriteBatch()->Count() == 0 ? 0 : batch_.GetDataSize();
  }

  void commit() override {
    if (pending_bytes() == 0) return;
    const auto purge = std::exchange(purge_, {});
    if (handles_.purger) handles_.purger->note(*this, purge);
    rocksdb::WriteOptions options;
    options.sync = handles_.durability == Database::Durability::synced;
    options.disableWAL = !options.sync;
    if (options.sync) {
      for (auto& segments : handles_.segments) segments.sync();
    }
    handles_.check(handles_.db->Write(options, batch_.GetWriteBatch()));
    if (handles_.watermark) handles_.watermark->raise_to(handles_.db->GetLatestSequenceNumber());
    batch_.Clear();
    if (!purge.empty()) handles_.purger->wake(purge);
  }

 private:
  std::optional<std::string> get_stowed(Family family, std::string_view key) {
    std::string value;
    const auto status =
        batch_.GetFromBatchAndDB(handles_.db.get(), read_options(family), handles_[family], key, &value);
    if (status.IsNotFound()) return std::nullopt;
    handles_.check(status);
    return value;
  }

  Segments& segments_of(Family family) { return handles_.segments[static_cast<std::size_t>(family)]; }

  std::string_view stow(Family family, std::string_view value) {
    if (value.size() < smallest_extent || snapshot_) return stowed_.assign(value) += value_itself;
    const Extent extent = segments_of(family).append(value);
    return stowed_.assign(reinterpret_cast<const char*>(&extent), sizeof extent) += extent_of_value;
  }

  std::string resolve(Family family, std::string stowed) {
    if (stowed.empty() || stowed.back() != value_itself) return segments_of(family).read(extent_in(stowed));
    stowed.pop_back();
    return stowed;
  }

  Extent extent_in(std::string_view stowed) const {
    Extent extent;
    if (stowed.size() == sizeof extent + 1) std::memcpy(&extent, stowed.data(), sizeof extent);
    if (extent.size == 0 || extent.size > limits::report_bytes) {
      handles_.check(rocksdb::Status::Corruption("a value is neither itself nor an extent"));
    }
    return extent;
  }

  rocksdb::ReadOptions read_options(Family family) {
    rocksdb::ReadOptions options;
    if (snapshot_) options.snapshot = snapshot_->snapshot();
    // The log keeps its own cache of trees and payloads.
    options.fill_cache = family == Family::views;
    return options;
  }

  void walk(Family family, std::string_view first, std::string_view end, const state::Visitor& visit,
            bool forward) {
    const rocksdb::Slice lower(first);
    const rocksdb::Slice upper(end);
    auto options = read_options(family);
    options.iterate_lower_bound = &lower;
    options.iterate_upper_bound = &upper;
    const std::unique_ptr<rocksdb::Iterator> cursor(
        batch_.NewIteratorWithBase(handles_[family], handles_.db->NewIterator(options, handles_[family])));

    forward ? cursor->Seek(lower) : cursor->SeekForPrev(upper);
    if (!forward && cursor->Valid() && cursor->key() == upper) cursor->Prev();
    // The bounds hold only for the database, not for the batch.
    for (; cursor->Valid(); forward ? cursor->Next() : cursor->Prev()) {
      const auto key = cursor->key().ToStringView();
      if (key < first || key >= end) break;
      const auto value = cursor->value().ToStringView();
      if (!(family == Family::views ? visit(key, value) : visit(key, resolve(family, std::string(value)))))
        break;
    }
    handles_.check(cursor->status());
  }

  Database::Handles& handles_;
  mutable rocksdb::WriteBatchWithIndex batch_;
  std::optional<rocksdb::ManagedSnapshot> snapshot_;
  std::string stowed_;
  Purge purge_;
};

}  // namespace

std::unique_ptr<Transaction> Database::writer() { return std::make_unique<BatchedStorage>(*handles_, false); }

std::unique_ptr<state::Storage> Database::snapshot() {
  return std::make_unique<BatchedStorage>(*handles_, true);
}

}  // namespace sealbus::store
