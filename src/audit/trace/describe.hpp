#pragma once

#include "audit/json_writer.hpp"
#include "audit/trace/records.hpp"

// The fields of a trace's nodes. docs/trace.md lists them.
namespace sealbus::audit {

/// Its stage, how its result went, or the code that ended it.
std::string outcome_of(Records& records, const fb::CallT& call);

/// The id, sender, type, and topic or tool.
void identify(JsonWriter& out, const state::Logged& message);
void identify(JsonWriter& out, Id id, std::string_view sender, const wire::Header& header);
/// The parents and attachments that a header names.
void describe_claims(JsonWriter& out, const wire::Header& header);
/// The size, and the beginning.
void describe_payload(JsonWriter& out, std::string_view payload, Type type);
void describe(JsonWriter& out, Records& records, const state::Logged& message);
void describe(JsonWriter& out, Id id, Time time, const fb::Refused& refused);

// Parts that the audit trail's rows share.
std::vector<Id> ids_of(std::span<const fb::Binding> bindings);
/// "topic", "tool" or "verb".
std::string_view subject_key(Type type);
void describe_denial(JsonWriter& out, const Denial& why);
/// A command's outcome, executor, approval and redirects.
void describe_fate(JsonWriter& out, Records& records, Id command);

}  // namespace sealbus::audit
