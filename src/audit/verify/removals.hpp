#pragma once

#include <set>

#include "audit/verify/examiner.hpp"
#include "audit/verify/findings.hpp"

namespace sealbus::audit {

/// Tells what erasure and retention removed, on the record, from what somebody else did.
class Removals {
 public:
  Removals(state::Log& log, Findings& findings) : log_(log), findings_(findings) {}

  /// For each well-formed entry, in order.
  void read(const Examined& examined);
  /// After the last.
  void compare();

 private:
  void read_erasure(Id id, const fb::Erased& erased);
  [[nodiscard]] bool has_order(Id erasure, Id message) const;

  state::Log& log_;
  Findings& findings_;
  /// What is gone, by entry, until an Erased event explains it.
  std::vector<std::pair<Id, std::vector<Id>>> gone_;
  std::set<Id> erased_;
  /// The entry before, if it is a sound tree.
  state::TreePtr previous_;
  /// False once a policy without `[retention]` is known to be in force.
  bool may_expire_ = true;
  fb::ExpiredT expired_{.payloads_before = state::ids_per_entry, .entries_before = state::ids_per_entry};
};

}  // namespace sealbus::audit
