#pragma once

#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "state/keys.hpp"
#include "state/storage.hpp"
#include "wire/flat.hpp"

namespace sealbus::state {

/// One view's rows, cached and written back by the batch. Pointers to rows last until `flush`.
template <typename Row>
class Table {
 public:
  Table(Storage& storage, View view) : storage_(storage), view_(view) {}

  template <typename... Parts>
  const Row* find(const Parts&... parts) {
    const auto& cached = load(parts...).second;
    return cached.exists ? &cached.row : nullptr;
  }

  /// Creates the row if need be.
  template <typename... Parts>
  Row& edit(const Parts&... parts) {
    auto& cached = touch(load(parts...));
    cached.exists = true;
    return cached.row;
  }

  template <typename... Parts>
  void erase(const Parts&... parts) {
    erase_key(load(parts...));
  }

  /// Calls visit(key, row) for the rows whose keys begin with these parts, in order.
  template <typename Visit, typename... Parts>
  void scan(Visit visit, const Parts&... parts) {
    write_back();
    const auto prefix = key_of(view_, parts...);
    storage_.scan(Family::views, prefix, end_of(prefix), [&](std::string_view key, std::string_view value) {
      visit(key, unpack(std::string(value)));
      return true;
    });
  }

  template <typename... Parts>
  void erase_all(const Parts&... parts) {
    std::vector<std::string> keys;
    scan([&](std::string_view key, const Row& /*row*/) { keys.emplace_back(key); }, parts...);
    for (auto& key : keys) erase_key(*rows_.try_emplace(std::move(key)).first);
  }

  /// Applies `tidy` to the rows in memory, and to each that is read from now on.
  void tidy_with(std::function<void(Row&)> tidy) {
    tidy_ = std::move(tidy);
    for (auto& [key, cached] : rows_) tidy_(cached.row);
  }

  /// Erases the rows whose keys begin with an id from `first` up to `end`, after visit(key, row).
  template <typename Visit>
  void erase_between(Id first, Id end, Visit visit) {
    write_back();
    std::vector<std::pair<std::string, Row>> found;
    storage_.scan(Family::views, key_of(view_, first), key_of(view_, end),
                  [&](std::string_view key, std::string_view value) {
                    found.emplace_back(key, unpack(std::string(value)));
                    return true;
                  });
    for (auto& [key, row] : found) {
      visit(key, row);
      erase_key(*rows_.try_emplace(std::move(key)).first);
    }
  }
  void erase_between(Id first, Id end) {
    erase_between(first, end, [](std::string_view /*key*/, const Row& /*row*/) {});
  }

  /// See Storage::purge.
  template <typename... Parts>
  void purge(const Parts&... parts) {
    storage_.purge(Family::views, key_of(view_, parts...), Haste::at_once);
  }

  void flush() {
    write_back();
    if (rows_.size() > cached_rows) rows_.clear();
  }

 private:
  static constexpr std::size_t cached_rows = 16384;

  struct Cached {
    Row row;
    bool exists = false;
    bool dirty = false;
  };
  using Slot = std::pair<const std::string, Cached>;

  [[nodiscard]] Row unpack(const std::string& aligned) const {
    Row row;
    flatbuffers::GetRoot<typename Row::TableType>(aligned.data())->UnPackTo(&row);
    if (tidy_) tidy_(row);
    return row;
  }

  template <typename... Parts>
  Slot& load(const Parts&... parts) {
    key_.clear();
    append_part(key_, view_);
    (append_part(key_, parts), ...);
    const auto [slot, is_new] = rows_.try_emplace(key_);
    if (is_new) {
      if (const auto stored = storage_.get(Family::views, key_)) slot->second = {unpack(*stored), true};
    }
    return *slot;
  }

  Cached& touch(Slot& slot) {
    if (!std::exchange(slot.second.dirty, true)) dirty_.push_back(&slot);
    return slot.second;
  }

  void erase_key(Slot& slot) {
    auto& cached = touch(slot);
    cached.row = {};
    cached.exists = false;
  }

  void write_back() {
    for (Slot* slot : dirty_) {
      auto& [key, cached] = *slot;
      cached.dirty = false;
      if (cached.exists) {
        builder_.Clear();
        builder_.Finish(Row::TableType::Pack(builder_, &cached.row));
        storage_.put(Family::views, key, wire::finished(builder_));
      } else {
        storage_.erase(Family::views, key);
      }
    }
    dirty_.clear();
  }

  Storage& storage_;
  View view_;
  std::function<void(Row&)> tidy_;
  std::unordered_map<std::string, Cached> rows_;
  std::vector<Slot*> dirty_;
  std::string key_;
  wire::Builder builder_;
};

}  // namespace sealbus::state
