#include "mcp/gateway/mailbox.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "arguments/json.hpp"
#include "base/limits.hpp"
#include "mcp/protocol/lines.hpp"
#include "mcp/protocol/results.hpp"
#include "sealbus/prompt.hpp"

namespace sealbus::mcp {
namespace {

constexpr const char* publish_tool = "sealbus_publish";
constexpr const char* reply_tool = "sealbus_reply";
constexpr const char* receive_tool = "sealbus_receive";
/// Even a message that is already there takes a round trip.
constexpr Duration shortest_wait = std::chrono::seconds(1);

json property(const char* type, const std::string& description) {
  return {{"type", type}, {"description", description}};
}

json definition(const char* name, const char* description, json properties,
                const std::vector<std::string>& required) {
  return {{"name", name},
          {"description", description},
          {"inputSchema",
           {{"type", "object"},
            {"properties", std::move(properties)},
            {"required", required},
            {"additionalProperties", false}}}};
}

json sending_tool(const char* name, const char* description, const char* target,
                  const std::string& about_target) {
  auto attach = property("array", "Ids of messages or results to send along, also withheld ones.");
  attach.update({{"items", {{"type", "string"}}}, {"maxItems", limits::attachments}});
  return definition(name, description,
                    {{target, property("string", about_target)},
                     {"text", property("string", "The message.")},
                     {"attach", attach}},
                    {target, "text"});
}

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(code::invalid_arguments(reason, "Follow the tool's input schema."));
}

void check(const json& arguments, const json& schema) {
  for (const auto& entry : arguments.items()) {
    const auto type = text_in(member(schema["properties"], entry.key()), "type");
    if (type.empty()) refuse(fmt::format("The tool has no argument {}.", arguments::mention(entry.key())));
    if (type != entry.value().type_name())
      refuse(fmt::format("Argument {} must have the type {}.", entry.key(), type));
  }
  for (const auto& name : schema["required"]) {
    if (!arguments.contains(name.get<std::string>()))
      refuse(fmt::format("Argument {} is missing.", name.get<std::string>()));
  }
}

Ref look_up(Client& client, const json& text) {
  const auto id = text.is_string() ? parse_id(text.get<std::string>()) : std::nullopt;
  if (!id) refuse("A message's id is a string of digits.");
  return client.lookup(*id);
}

}  // namespace

Mailbox::Mailbox(const Conversation& conversation) : conversation_(conversation) {
  const auto& role = conversation.role();
  if (!role.publish.empty()) {
    tools_.push_back(
        sending_tool(publish_tool, "Publish a message to other agents.", "topic",
                     fmt::format("Words joined by dots, matching {}, where * is one word and > the rest.",
                                 fmt::join(role.publish, " or "))));
  }
  if (role.subscribe.empty()) return;
  auto pattern = property("string", "The topics to read.");
  pattern["enum"] = role.subscribe;
  tools_.push_back(definition(
      receive_tool, "Take the next message from other agents. Its tags then count as yours.",
      {{"pattern", pattern}, {"wait_seconds", property("number", "How long to wait for one. By default 1.")}},
      role.subscribe.size() > 1 ? std::vector<std::string>{"pattern"} : std::vector<std::string>{}));
  tools_.push_back(
      sending_tool(reply_tool, "Answer a message that asks for a reply.", "id", "That message's id."));
  for (const auto& topics : role.subscribe) subscribe(topics).close();
}

bool Mailbox::offers(std::string_view tool) const {
  return std::any_of(tools_.begin(), tools_.end(),
                     [&](const json& offered) { return text_in(offered, "name") == tool; });
}

json Mailbox::call(std::string_view tool, std::string_view as_sent, const std::stop_token& stop) const {
  arguments::Document::read(as_sent).or_throw();
  const auto given = json::parse(as_sent);
  for (const auto& offered : tools_) {
    if (text_in(offered, "name") == tool) check(given, offered["inputSchema"]);
  }
  return tool == receive_tool ? receive(given, stop) : send(given, stop);
}

Subscription Mailbox::subscribe(std::string_view pattern) const {
  auto& client = conversation_.client();
  // One at a time, so that the agent takes no taint from what the model has not asked for.
  return client.subscribe(pattern, {.group = client.name(), .limit = 1, .manual_ack = true});
}

json Mailbox::send(const json& arguments, const std::stop_token& stop) const {
  auto& client = conversation_.client();
  auto options = conversation_.sending(stop);
  const auto& attached = member(arguments, "attach");
  if (attached.size() > limits::attachments)
    refuse(fmt::format("A message has at most {} attachments.", limits::attachments));
  options.attachments.reserve(attached.size());
  for (const auto& id : attached) options.attachments.push_back(look_up(client, id));

  const auto text = text_in(arguments, "text");
  Receipt receipt;
  if (arguments.contains("id")) {
    const auto request = look_up(client, arguments["id"]);
    // In a foreign session the reply would lack this conversation's taint. The broker refuses it in ours.
    if (!conversation_.is_foreign(request.session)) options.session = request.session;
    receipt = client.reply(request, text, options);
  } else {
    receipt = client.publish(text_in(arguments, "topic"), text, options);
  }
  return stamped(text_result(fmt::format("Sent as message {}.", to_string(receipt.id))), receipt.id,
                 receipt.taint);
}

json Mailbox::receive(const json& arguments, const std::stop_token& stop) const {
  const auto& patterns = conversation_.role().subscribe;
  const auto pattern = arguments.value("pattern", patterns.front());
  // Any other would leave a new group in the broker for good.
  if (std::ranges::count(patterns, pattern) == 0)
    refuse(fmt::format("The pattern must be {}.", fmt::join(patterns, " or ")));
  const std::chrono::duration<double> asked(arguments.value("wait_seconds", 0.0));
  const auto wait = std::min<std::chrono::duration<double>>(
      std::max<std::chrono::duration<double>>(asked, shortest_wait), conversation_.wait());
  const auto deadline = Clock::now() + std::chrono::duration_cast<Duration>(wait);

  while (Clock::now() < deadline && !stop.stop_requested()) {
    auto subscription = subscribe(pattern);
    std::optional<Message> message;
    {
      const std::stop_callback on_stop(stop, [&] { subscription.close(); });
      message = subscription.next(std::chrono::ceil<Duration>(deadline - Clock::now()));
    }
    if (!message || stop.stop_requested()) break;
    subscription.ack(*message);
    if (message->sender != conversation_.client().name()) return shown(std::move(*message));
  }
  return text_result("No message has come.");
}

json Mailbox::shown(Message message) const {
  // The broker counts it against its own session, so the model would read it and stay clean in this one.
  if (!message.taint.empty() && conversation_.is_foreign(message.session)) message.withheld = true;
  auto text = render_for_prompt(message);
  if (message.expects_reply) text += fmt::format("Its sender waits for an answer through {}.\n", reply_tool);
  return stamped(text_result(text), message.id, message.taint);
}

}  // namespace sealbus::mcp
