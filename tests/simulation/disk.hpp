#pragma once

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "state/storage.hpp"

namespace sealbus::simulation {

using state::Family;

struct Write {
  Family family;
  std::string key;
  /// Nothing erases the key.
  std::optional<std::string> value;
};

/// Storage in memory, which a power cut takes back to its last sync.
class Disk final : public state::Storage {
 public:
  using Rows = std::map<std::string, std::string, std::less<>>;

  std::optional<std::string> get(Family family, std::string_view key) override {
    const auto row = rows(family).find(key);
    return row != rows(family).end() ? std::optional(row->second) : std::nullopt;
  }
  void scan(Family family, std::string_view first, std::string_view end,
            const state::Visitor& visit) override {
    for (auto row = rows(family).lower_bound(first); row != rows(family).end() && row->first < end; ++row) {
      if (!visit(row->first, row->second)) return;
    }
  }
  void scan_back(Family family, std::string_view first, std::string_view end,
                 const state::Visitor& visit) override {
    for (auto row = std::reverse_iterator(rows(family).lower_bound(end));
         row != rows(family).rend() && row->first >= first; ++row) {
      if (!visit(row->first, row->second)) return;
    }
  }
  void put(Family family, std::string_view key, std::string_view value) override {
    write({family, std::string(key), std::string(value)});
  }
  void erase(Family family, std::string_view key) override {
    write({family, std::string(key), std::nullopt});
  }

  /// Ends the batch, and returns its writes in order.
  std::vector<Write> take_batch() { return std::exchange(batch_, {}); }
  void sync() { undo_.clear(); }
  void lose_power() {
    for (; !undo_.empty(); undo_.pop_back()) apply(undo_.back());
    batch_.clear();
  }

  [[nodiscard]] const Rows& rows(Family family) const { return rows_.at(static_cast<std::size_t>(family)); }

 private:
  void write(Write change) {
    undo_.push_back({change.family, change.key, get(change.family, change.key)});
    apply(batch_.emplace_back(std::move(change)));
  }
  void apply(const Write& change) {
    auto& rows = rows_.at(static_cast<std::size_t>(change.family));
    change.value ? void(rows[change.key] = *change.value) : void(rows.erase(change.key));
  }

  std::array<Rows, 3> rows_;
  std::vector<Write> batch_;
  std::vector<Write> undo_;
};

}  // namespace sealbus::simulation
