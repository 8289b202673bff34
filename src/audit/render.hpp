#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

// All take the answer to the verb `trace`. Whatever agents wrote stays text in what they return.
namespace sealbus::audit {

/// A tree for a terminal, with a summary below it.
std::string render_text(const nlohmann::json& trace);
/// A Graphviz digraph, with arrows from earlier to later messages.
std::string render_dot(const nlohmann::json& trace);
/// An OpenTelemetry ExportTraceServiceRequest in OTLP/JSON, with a span for each node and no payloads.
std::string render_otlp(const nlohmann::json& trace);

}  // namespace sealbus::audit
