#pragma once

#include <rocksdb/db.h>

#include "store/database.hpp"
#include "store/purger.hpp"
#include "store/segments.hpp"
#include "store/still.hpp"
#include "store/watermark.hpp"

namespace sealbus::store {

struct Database::Handles {
  Handles(std::filesystem::path path, Durability mode) : directory(std::move(path)), durability(mode) {}
  ~Handles() {
    purger.reset();
    for (auto* family : families) db->DestroyColumnFamilyHandle(family);
  }

  std::filesystem::path directory;
  Durability durability;
  /// Only when it is frozen.
  std::optional<Still> still;
  std::unique_ptr<rocksdb::DB> db;
  /// In the order of state::Family.
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  /// For the families before `views`, in the same order. Payloads lie apart here too.
  std::vector<Segments> segments;
  /// Only when writes are synced.
  std::optional<Watermark> watermark;
  std::optional<Purger> purger;

  [[nodiscard]] rocksdb::ColumnFamilyHandle* operator[](state::Family family) const {
    return families[static_cast<std::size_t>(family)];
  }
  void check(const rocksdb::Status& status) const;
};

}  // namespace sealbus::store
