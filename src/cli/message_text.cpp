#include "cli/message_text.hpp"

#include <fmt/format.h>

#include "base/ids.hpp"
#include "base/text.hpp"
#include "cli/json_text.hpp"
#include "cli/output.hpp"
#include "identity/keys.hpp"

namespace sealbus::cli {
namespace {

void append_value(std::string& out, const Message& message);
void append_value(std::string& out, std::string_view text) { append_quoted(out, text); }
void append_value(std::string& out, Id id) {
  const fmt::format_int digits(raw(id));
  out.append(1, '"').append(digits.data(), digits.size()).push_back('"');
}

template <typename Item>
void append_value(std::string& out, const std::vector<Item>& items) {
  out += '[';
  for (const auto& item : items) {
    if (&item != items.data()) out += ',';
    if constexpr (std::is_same_v<Item, Ref>) {
      append_value(out, item.id);
    } else {
      append_value(out, item);
    }
  }
  out += ']';
}

/// Writes an object that begins with its id.
class Object {
 public:
  Object(std::string& out, Id id) : out_(out) { append_value(out_ += "{\"id\":", id); }

  template <typename Value>
  void add(std::string_view name, const Value& value) {
    append_value(key(name), value);
  }
  void add_literal(std::string_view name, std::string_view json) { key(name) += json; }
  void add_or_null(std::string_view name, std::string_view text) {
    text.empty() ? add_literal(name, "null") : add(name, text);
  }
  void close() { out_ += '}'; }

 private:
  std::string& key(std::string_view name) { return out_.append(",\"").append(name).append("\":"); }

  std::string& out_;
};

/// Messages that were committed together share their time.
const std::string& time_text(Time time) {
  thread_local std::pair<Time, std::string> last;
  if (time != last.first || last.second.empty()) last = {time, format_time(time)};
  return last.second;
}

void add_content(Object& object, const Message& message) {
  if (message.tool.empty()) {
    object.add_or_null("topic", message.topic);
  } else {
    object.add("tool", message.tool);
  }
  object.add("parents", message.parents);
  object.add_or_null("source", message.source);
  if (!message.media_type.empty()) object.add("media_type", message.media_type);
  if (!message.traceparent.empty()) object.add("traceparent", message.traceparent);
  if (!message.reason.empty()) object.add("stated_reason", message.reason);
  if (!message.attachments.empty()) object.add("attachments", message.attachments);
  if (is_utf8(message.payload)) {
    object.add("payload", message.payload);
  } else {
    object.add("payload_base64", identity::to_base64(message.payload));
  }
}

void append_value(std::string& out, const Message& message) {
  Object object(out, message.id);
  object.add("time", time_text(message.time));
  object.add("sender", message.sender);
  object.add("type", to_string(message.type));
  object.add("taint", message.taint);
  if (message.session != Id::none) object.add("session", message.session);
  if (message.expects_reply) object.add_literal("expects_reply", "true");
  if (message.type == Type::tool_result) object.add_literal("failed", message.failed ? "true" : "false");
  if (message.withheld) {
    object.add_literal("withheld", "true");
    object.add("digest", identity::to_hex(message.digest));
    object.add_literal("size", std::to_string(message.size));
  } else {
    add_content(object, message);
  }
  object.close();
}

}  // namespace

void print_receipt(const Receipt& receipt, const Sent& sent) {
  if (!wants_json()) {
    return print(fmt::format("sent {} [{}]{}", raw(receipt.id), listed(receipt.taint, ""),
                             receipt.quarantined ? ", held: this agent is quarantined" : ""));
  }
  Object object(output_buffer(), receipt.id);
  object.add("sender", sent.sender);
  object.add("type", to_string(receipt.type));
  object.add_or_null("topic", sent.topic);
  object.add("taint", receipt.taint);
  object.add("parents", sent.options.parents);
  object.add_or_null("source", sent.options.source);
  if (receipt.session != Id::none) object.add("session", receipt.session);
  if (!receipt.carried.empty()) object.add("carried", receipt.carried);
  if (receipt.quarantined) object.add_literal("quarantined", "true");
  object.close();
  print({});
}

std::string message_json(const Message& message) {
  std::string text;
  append_value(text, message);
  return text;
}

std::string headline(const Message& message) {
  std::string_view subject = message.topic.empty() ? message.tool : message.topic;
  if (subject.empty()) subject = to_string(message.type);
  auto line = fmt::format("{} {} {} [{}]", raw(message.id), printable(message.sender), printable(subject),
                          listed(message.taint, ""));
  if (message.withheld) line += fmt::format(" (withheld, {} bytes)", message.size);
  return line;
}

void print_message(const Message& message) {
  if (wants_json()) {
    append_value(output_buffer(), message);
    return print({});
  }
  const auto line = [](const Message& shown) {
    return shown.withheld ? headline(shown) : headline(shown) + ' ' + printable(shown.payload);
  };
  print(line(message));
  for (const auto& attachment : message.attachments) print("  attached: " + line(attachment));
}

}  // namespace sealbus::cli
