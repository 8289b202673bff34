#pragma once

#include "audit/trace/clues.hpp"
#include "audit/trace/graph.hpp"

// Each walk fills the graph, which has admitted the root, and writes its own summary fields to `out`.
namespace sealbus::audit {

/// To the sources.
void walk_up(Records& records, Graph& graph, Id root, const Clues& clues, JsonWriter& out);
/// To everyone affected.
void walk_down(Records& records, Graph& graph, Id root, JsonWriter& out);

}  // namespace sealbus::audit
