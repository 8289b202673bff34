#pragma once

#include "state/state.hpp"
#include "store/database.hpp"
#include "store/remains.hpp"

namespace sealbus::recovery {

/// A database and its state, away from any broker.
struct Opened {
  using Durability = store::Database::Durability;

  explicit Opened(const std::filesystem::path& directory, Durability durability = Durability::synced)
      : database(directory, durability) {}

  /// Null unless it opens and every value can be read, and `why_not` then says why not.
  static std::unique_ptr<Opened> if_whole(const std::filesystem::path& directory, std::string& why_not,
                                          Durability durability = Durability::synced);
  /// The same for a clone, in `scratch`, of a closed database that must not change.
  static std::unique_ptr<Opened> clone(const std::filesystem::path& directory,
                                       const std::filesystem::path& scratch, std::string& why_not);

  void commit();
  /// Keeps a long job's memory bounded.
  void commit_if_large();

  store::Database database;
  std::unique_ptr<store::Transaction> transaction = database.writer();
  state::State state{*transaction};
};

/// Visits the entries from `first` on whose bytes are whole, in order.
void for_each_entry(const store::Remains& remains, Id first,
                    const std::function<void(Id, wire::Buffer)>& visit);

}  // namespace sealbus::recovery
