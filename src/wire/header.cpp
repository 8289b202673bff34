#include "wire/header.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace sealbus::wire {
namespace {

Offset<flatbuffers::Vector<const fb::Binding*>> pack(Builder& builder, std::span<const Ref> refs) {
  if (refs.empty()) return 0;
  fb::Binding* slot = nullptr;
  const auto vector = builder.CreateUninitializedVectorOfStructs(refs.size(), &slot);
  for (const auto& ref : refs) *slot++ = bind(ref.id, ref.digest);
  return vector;
}

Offset<Strings> pack(Builder& builder, std::span<const std::string> tags) {
  if (tags.empty()) return 0;
  thread_local std::vector<Offset<flatbuffers::String>> offsets;
  offsets.clear();
  for (const auto& tag : tags) offsets.push_back(builder.CreateString(tag));
  return builder.CreateVector(offsets);
}

Denial not_a(std::string_view kind, std::string_view text, std::string_view rule) {
  return code::invalid_input(
      fmt::format("\"{}\" is not a valid {}.", printable(text.substr(0, limits::topic_bytes)), kind),
      std::string(rule));
}

Denial too_many(std::string_view what, std::size_t limit) {
  return code::too_large(fmt::format("A message may have at most {} {}.", limit, what), "Send fewer.");
}

bool is_traceparent(std::string_view text) {
  constexpr std::string_view shape = "00-ffffffffffffffffffffffffffffffff-ffffffffffffffff-ff";
  return std::ranges::equal(text, shape, [](char c, char expected) {
    return expected == 'f' ? (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f') : c == expected;
  });
}

bool is_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }) && is_utf8(text);
}

std::optional<Denial> check_sizes(const Header& header) {
  if (header.parents().size() > limits::parents) return too_many("parents", limits::parents);
  if (header.attachments().size() > limits::attachments) return too_many("attachments", limits::attachments);
  if (header.tag_count() > limits::declared_tags) return too_many("declared tags", limits::declared_tags);
  if (header.source().size() > limits::source_bytes) return too_many("bytes of source", limits::source_bytes);
  if (header.reason().size() > limits::reason_bytes) return too_many("bytes of reason", limits::reason_bytes);
  if (header.idempotency_key().size() > limits::idempotency_key_bytes) {
    return too_many("bytes of idempotency key", limits::idempotency_key_bytes);
  }
  return std::nullopt;
}

std::optional<Denial> check_texts(const Header& header) {
  const auto subject = header.subject();
  if (header.has_topic() && !is_topic(subject)) return not_a("topic", subject, topic_rule);
  if (!header.has_topic() && !header.is_reply() && !is_name(subject))
    return not_a("name", subject, name_rule);
  for (std::size_t index = 0; index < header.tag_count(); ++index) {
    if (!is_name(header.tag(index))) return not_a("tag", header.tag(index), name_rule);
  }
  if (!header.source().empty() && !is_line(header.source())) {
    return not_a("source", header.source(), "Give a URI in UTF-8, without control characters.");
  }
  if (!header.reason().empty() && !is_utf8(header.reason())) {
    return not_a("reason", header.reason(), "Give it as UTF-8 text.");
  }
  if (!header.traceparent().empty() && !is_traceparent(header.traceparent())) {
    return not_a("traceparent", header.traceparent(), "Use W3C Trace Context version 00, in lower case.");
  }
  if (auto denial = header.media_type().empty() ? std::nullopt : check_media_type(header.media_type()))
    return denial;
  return std::nullopt;
}

/// The flags that the type rules out, in words. Null if they agree.
const char* contradiction(const Header& header) {
  const Type type = header.type();
  if (header.is_reply()) {
    if (header.parents().empty()) return "A reply needs the message that it answers as its first parent.";
    if (type == Type::system_command || type == Type::control)
      return "A message of this type is never a reply.";
    if (type != Type::tool_result && !header.subject().empty()) return "A reply has no topic.";
    if (type == Type::tool_result && !is_name(header.subject())) return "A tool_result names its tool.";
  } else if (type == Type::tool_result) {
    return "A tool_result is always the reply to a command.";
  }
  if (header.expects_reply() && !header.has_topic()) return "Only a message on a topic can ask for a reply.";
  if (header.failed() && type != Type::tool_result) return "Only a tool_result can be marked as failed.";
  if (!header.media_type().empty() && type != Type::tool_result)
    return "Only a tool_result has a media type.";
  if (!header.idempotency_key().empty() && type != Type::system_command) {
    return "Only a command can have an idempotency key.";
  }
  // This also keeps its free text off declassified messages.
  if (!header.reason().empty() && type != Type::system_command) return "Only a command can state a reason.";
  if (header.deadline() < identity::never) return "The deadline lies before 1970.";
  if (type == Type::system_command && header.deadline() == identity::never)
    return "A command needs a deadline.";
  return nullptr;
}

}  // namespace

std::optional<Denial> check_media_type(std::string_view text) {
  if (text.size() <= limits::media_type_bytes && is_line(text)) return std::nullopt;
  return not_a("media type", text, "Give one such as image/png, in at most 255 bytes.");
}

std::string_view write_header(Builder& builder, const Draft& draft) {
  builder.Clear();
  builder.TrackMinAlign(8);
  const auto parents = pack(builder, draft.parents);
  const auto attachments = pack(builder, draft.attachments);
  const auto tags = pack(builder, draft.tags);
  const auto subject = wire::pack(builder, draft.subject);
  const auto source = wire::pack(builder, draft.source);
  const auto traceparent = wire::pack(builder, std::string_view(draft.traceparent));
  const auto idempotency_key = wire::pack(builder, draft.idempotency_key);
  const auto reason = wire::pack(builder, draft.reason);
  const auto media_type = wire::pack(builder, draft.media_type);
  builder.Finish(fb::CreateHeader(builder, static_cast<fb::Type>(draft.type), subject, parents, tags,
                                  raw(draft.session), draft.is_reply, draft.expects_reply, draft.failed,
                                  raw(draft.deadline), attachments, source, traceparent, idempotency_key,
                                  media_type, reason));
  return finished(builder);
}

std::optional<Denial> Header::check(std::string_view bytes) {
  if (bytes.size() > limits::header_bytes) return too_many("bytes of header", limits::header_bytes);
  const auto* table = verified<fb::Header>(bytes);
  if (table == nullptr || table->type() > fb::Type::MAX || !is_aligned(table->parents()) ||
      !is_aligned(table->attachments())) {
    return code::malformed("A header is not a well-formed Header table.", "See docs/wire-format.md.");
  }
  const Header header(bytes);
  if (auto denial = check_sizes(header)) return denial;
  if (const char* reason = contradiction(header))
    return code::invalid_input(reason, "See docs/wire-format.md.");
  return check_texts(header);
}

}  // namespace sealbus::wire
