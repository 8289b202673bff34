#pragma once

#include <unordered_set>

#include "audit/json_writer.hpp"
#include "audit/trace/records.hpp"

namespace sealbus::audit {

/// How a later message descends from an earlier one. The first two are declared, the rest inferred.
enum class Kind : std::uint8_t { parent, attachment, exposure, store, possible };

/// The most certain kind that the later message's own record gives, else `possible`.
Kind kind_between(Id earlier, const state::Logged& later);

/// A trace in the making. It is written out as it grows, so it keeps no tree in memory.
class Graph {
 public:
  Graph(Records& records, std::size_t limit) : records_(records), limit_(limit) {}

  [[nodiscard]] bool has(Id id) const { return admitted_.contains(id); }
  /// Makes room for a node that will be written later. False, and the trace is truncated, if there is none.
  bool admit(Id id);
  void link(const state::Logged& earlier, const state::Logged& later, Kind kind);
  /// Writes a message's node, and then whatever `more` adds to it.
  void write(const state::Logged& message, const std::function<void(JsonWriter&)>& more);

  /// Writes the fields `nodes`, `edges` and `truncated`.
  void finish(JsonWriter& out) const;

  /// Whether the answer has used up its bytes. A walk then only writes the nodes that it has admitted.
  [[nodiscard]] bool is_too_large() const;

  bool truncated = false;

 private:
  Records& records_;
  std::size_t limit_;
  std::unordered_set<Id> admitted_;
  std::size_t written_ = 0;
  JsonWriter nodes_;
  JsonWriter edges_;
};

}  // namespace sealbus::audit
