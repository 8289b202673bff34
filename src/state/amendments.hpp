#pragma once

#include <map>

#include "state/storage.hpp"
#include "state/tree.hpp"

namespace sealbus::state {

/// The tags that messages were given after their rulings. The log's entries never change, so these lie beside
/// them, by tree, and `Log` folds them into every tree that it gives out.
class Amendments {
 public:
  explicit Amendments(Storage& storage);

  /// Stores the event of the log entry `entry`, and returns its part for each tree.
  std::map<Id, fb::TaggedT> add(Id entry, const fb::TaggedT& tagged);
  /// No ruling shows this tag any more, whether it was logged with it or got it later.
  void withdraw(std::string_view tag);
  [[nodiscard]] const Tags& withdrawn() const { return withdrawn_; }
  /// For a tree fresh from the log.
  void apply_to(Tree& tree);

 private:
  void add_to(Tree& tree);

  Storage& storage_;
  /// No later tree has any, which saves looking.
  Id last_tree_ = Id::none;
  Tags withdrawn_;
};

}  // namespace sealbus::state
