#pragma once

#include <nlohmann/json.hpp>
#include <vector>

namespace sealbus::audit {

/// A node's place in the tree that the text shows. A trace is a graph, so some edges are left over.
struct Branch {
  const nlohmann::json* node = nullptr;
  /// What it hangs by. Null for the root.
  const nlohmann::json* edge = nullptr;
  std::vector<std::size_t> children;
  /// Edges that lead away from the root, to nodes that hang elsewhere.
  std::vector<const nlohmann::json*> other_edges;
  /// Whether the last child goes on in this one's column, which keeps a long chain narrow.
  bool runs_on = false;
};

/// The root comes first. No node is indented more than a few levels plus the logarithm of their number.
std::vector<Branch> outline_of(const nlohmann::json& trace);

}  // namespace sealbus::audit
