#include "audit/trail/rows.hpp"

#include <array>

#include "audit/preview.hpp"
#include "audit/trace/describe.hpp"
#include "audit/trail/filter.hpp"

namespace sealbus::audit::trail {
namespace {

constexpr std::size_t arguments_bytes = 4 * limits::kib;
constexpr std::size_t payload_bytes = 256;
/// JSON can take six bytes for one.
constexpr std::size_t full_bytes = limits::report_bytes / 8;

}  // namespace

void Rows::add(const Occurrence& occurrence) {
  constexpr std::array<std::string_view, 7> names = {"command", "act",    "query", "message",
                                                     "refusal", "policy", "epoch"};
  add(occurrence, names.at(static_cast<std::size_t>(occurrence.kind())));
}

void Rows::add_outcome(const Occurrence& command) { add(command, "outcome"); }

void Rows::add(const Occurrence& occurrence, std::string_view kind) {
  ++count_;
  out_.object({}, [&] {
    out_.text("id", occurrence.id);
    out_.text("time", format_time(occurrence.time));
    out_.text("kind", kind);
    out_.text("agent", occurrence.agent());
    out_.text("verdict", fb::EnumNameVerdict(occurrence.verdict()));
    out_.text_if_any("policy", occurrence.policy);
    if (occurrence.message != nullptr) describe_message(*occurrence.message);
    if (occurrence.refused != nullptr) describe_refusal(*occurrence.refused);
    if (occurrence.epoch != nullptr) out_.text("verb", fb::EnumNameRewind(occurrence.epoch->cause()));
  });
}

void Rows::describe_message(const state::Logged& message) {
  const auto header = message.header();
  const auto& ruling = message.ruling();
  out_.text("key", to_string(message.tree->seal().key));
  out_.text("type", to_string(header.type()));
  out_.text_if_any(subject_key(header.type()), header.subject());
  describe_denial(out_, ruling.why);
  describe_payload(message);
  out_.text_if_any("session", header.session());
  out_.text_if_any("source", message.source());
  out_.text_if_any("traceparent", header.traceparent());
  out_.list_if_any("taint", ruling.all_tags());
  out_.list_if_any("parents", ids_of(header.parents()));
  out_.list_if_any("attachments", ids_of(header.attachments()));
  describe_inputs(message);
  if (header.type() == Type::system_command) describe_command(message);
  if (const auto command = command_of(records_.state.log, message)) {
    out_.text("command", command->id());
    out_.text("tool", command->header().subject());
  }
}

void Rows::describe_payload(const state::Logged& message) {
  out_.number("size", message.tree->payload_sizes()[message.leaf]);
  const auto bodies = bodies_of(records_.state.log, message);
  if (!bodies) return out_.flag("erased", true);
  const auto payload = bodies->payload(message.leaf);
  const Type type = message.header().type();
  const bool has_arguments = type == Type::system_command || type == Type::control;
  const auto most = full_ ? full_bytes : (has_arguments ? arguments_bytes : payload_bytes);
  if (is_utf8(payload)) {
    out_.text(has_arguments ? "arguments" : "payload", preview(payload, most));
  } else {
    out_.text("payload_base64", identity::to_base64(payload.substr(0, most)));
  }
  if (payload.size() > most) out_.flag("truncated", true);
}

void Rows::describe_inputs(const state::Logged& message) {
  const auto inputs = inputs_.of(message);
  if (inputs.empty()) return;
  out_.array("inputs", [&] {
    for (const auto& input : inputs) {
      out_.object({}, [&] {
        out_.text("id", input.id);
        out_.text_if_any("sender", input.sender);
        out_.text_if_any("source", input.source);
        out_.list("tags", input.tags);
      });
    }
  });
}

void Rows::describe_command(const state::Logged& command) {
  const auto& ruling = command.ruling();
  out_.text_if_any("resource", resource_of(records_.archive, command));
  out_.text_if_any("stated_reason", command.header().reason());
  out_.text_if_any("repeats", ruling.joined);
  if (ruling.verdict == state::Verdict::denied) return out_.text("outcome", "not_run");
  describe_fate(out_, records_, ruling.joined != Id::none ? ruling.joined : command.id());
}

void Rows::describe_refusal(const fb::Refused& refused) {
  out_.text("key", to_string(identity::KeyId{refused.key()}));
  describe_denial(out_, wire::unpack(refused.denial()));
  if (refused.unrecorded() > 0) out_.number("unrecorded", refused.unrecorded());
}

}  // namespace sealbus::audit::trail
