#pragma once

#include <string>
#include <string_view>

// W3C Trace Context, version 00. These take a traceparent that has passed Header::check.
namespace sealbus::wire {

inline std::string_view trace_id_of(std::string_view traceparent) { return traceparent.substr(3, 32); }
inline std::string_view span_id_of(std::string_view traceparent) { return traceparent.substr(36, 16); }

/// The same trace and flags, with a new span id that stands for the message that carries it. Empty stays
/// empty.
std::string next_hop(std::string_view traceparent);

/// Whether `next_hop` made the span id. Any other names a span of the sender's own tracer.
bool is_hop(std::string_view traceparent);

}  // namespace sealbus::wire
