#pragma once

#include "state/amendments.hpp"
#include "state/cache.hpp"
#include "state/storage.hpp"
#include "state/tree.hpp"

namespace sealbus::state {

/// The ordered entries, and the payloads that go with them. Recent ones are served from memory.
class Log {
 public:
  explicit Log(Storage& storage);

  /// The id that the next entry will get.
  [[nodiscard]] Id next() const { return next_; }

  /// The entry that holds `id`: read it with root<fb::Entry>().
  std::optional<wire::Buffer> entry(Id id);
  /// The tree that holds `id`, or null if its entry is something else. Its rulings have the tags that were
  /// added until now: ask again after a Tagged event.
  TreePtr tree(Id id);
  std::optional<Logged> message(Id id);
  /// For an id that is known to be a message's.
  Logged at(Id id) { return {tree(id), leaf_of(id)}; }
  Bodies bodies(const Tree& tree);

  Id append(std::string_view entry);
  TreePtr append_tree(wire::Buffer entry, const wire::Column& bodies);
  /// Applies the event of the entry `entry`.
  void amend(Id entry, const fb::TaggedT& tagged);
  /// Takes a tag off every message, for good.
  void withdraw(std::string_view tag);
  [[nodiscard]] const Tags& withdrawn() const { return amendments_.withdrawn(); }

 private:
  Storage& storage_;
  Amendments amendments_{storage_};
  Id next_{ids_per_entry};
  Cache<TreePtr> trees_;
  Cache<Bodies> bodies_;
};

}  // namespace sealbus::state
