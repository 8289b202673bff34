#pragma once

#include "base/codes.hpp"
#include "wire/flat.hpp"

namespace sealbus::wire {

/// What a sender puts in a header.
struct Draft {
  Type type = Type::agent_result;
  std::string_view subject;
  std::span<const Ref> parents;
  std::span<const Ref> attachments;
  std::span<const std::string> tags;
  Id session = Id::none;
  bool is_reply = false;
  bool expects_reply = false;
  bool failed = false;
  Time deadline = identity::never;
  std::string_view source;
  std::string traceparent;
  std::string_view idempotency_key;
  std::string_view media_type;
  std::string_view reason;
};

std::optional<Denial> check_media_type(std::string_view text);

/// The header's bytes, which live until the builder's next use.
std::string_view write_header(Builder& builder, const Draft& draft);

/// A typed view of header bytes that have passed `check`.
class Header {
 public:
  explicit Header(std::string_view bytes) : table_(flatbuffers::GetRoot<fb::Header>(bytes.data())) {}

  /// The one test of a header's form, for senders, the broker and receivers alike.
  static std::optional<Denial> check(std::string_view bytes);

  [[nodiscard]] Type type() const { return static_cast<Type>(table_->type()); }
  [[nodiscard]] std::string_view subject() const { return view(table_->subject()); }
  [[nodiscard]] std::span<const fb::Binding> parents() const { return view(table_->parents()); }
  [[nodiscard]] std::span<const fb::Binding> attachments() const { return view(table_->attachments()); }
  [[nodiscard]] Id session() const { return Id{table_->session()}; }
  [[nodiscard]] bool is_reply() const { return table_->is_reply(); }
  [[nodiscard]] bool expects_reply() const { return table_->expects_reply(); }
  [[nodiscard]] bool failed() const { return table_->failed(); }
  [[nodiscard]] Time deadline() const { return time_at(table_->deadline()); }
  [[nodiscard]] std::string_view source() const { return view(table_->source()); }
  [[nodiscard]] std::string_view traceparent() const { return view(table_->traceparent()); }
  [[nodiscard]] std::string_view idempotency_key() const { return view(table_->idempotency_key()); }
  [[nodiscard]] std::string_view media_type() const { return view(table_->media_type()); }
  [[nodiscard]] std::string_view reason() const { return view(table_->reason()); }

  [[nodiscard]] std::size_t tag_count() const {
    return table_->tags() != nullptr ? table_->tags()->size() : 0;
  }
  [[nodiscard]] std::string_view tag(std::size_t index) const { return view(table_->tags()->Get(index)); }

  /// Whether the subject is a topic. Commands, replies and control messages never travel on one.
  [[nodiscard]] bool has_topic() const {
    return !is_reply() && type() != Type::system_command && type() != Type::control;
  }
  /// Whether its sender waits for an answer.
  [[nodiscard]] bool is_call() const { return expects_reply() || type() == Type::system_command; }
  /// Only for a reply.
  [[nodiscard]] Id answered() const { return Id{parents().front().id()}; }

 private:
  const fb::Header* table_;
};

}  // namespace sealbus::wire
