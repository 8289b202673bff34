#include <algorithm>
#include <nlohmann/json.hpp>

#include "arguments/references.hpp"
#include "base/text.hpp"
#include "client/exchange.hpp"
#include "client/waiter.hpp"
#include "sealbus/client.hpp"

namespace sealbus {
namespace {

using nlohmann::json;

Id id_in(const json& text) { return parse_id(text.get<std::string>()).value_or(Id::none); }

json scope_text(std::string_view scope) {
  if (!is_utf8(scope)) throw Error(code::invalid_scope("The scope is not UTF-8 text.", "Save it as UTF-8."));
  return scope;
}

Hold hold_of(const json& details, Message message) {
  Hold hold{
      {std::move(message)}, details.at("reason"), details.at("rule"), time_at(details.at("expires_ms"))};
  // An attachment whose key has been revoked stays a bare $ref, and the command will not be released.
  auto resolved = arguments::resolve_references(hold.command.payload, hold.command.attachments);
  hold.command.arguments = resolved ? std::move(*resolved) : hold.command.payload;
  for (const auto& origin : details.at("origins")) {
    hold.origins.push_back(
        {origin.at("tag"), id_in(origin.at("message")), origin.at("sender"), origin.at("source")});
  }
  return hold;
}

}  // namespace

std::string Client::control(std::string_view verb, std::string_view arguments, Duration timeout,
                            const std::stop_token& stop) {
  const client::Cancellation cancellation(*connection_, stop);
  return client::order(*connection_, verb, arguments, {.timeout = timeout}).json;
}

Ref Client::lookup(Id id) {
  const auto found = json::parse(control("lookup", json{{"id", to_string(id)}}.dump()));
  Ref ref{.id = id, .session = id_in(found.at("session")), .traceparent = found.value("traceparent", "")};
  identity::from_hex(found.at("digest").get<std::string>(), ref.digest);
  return ref;
}

Id Client::open_session(const SessionOptions& options) {
  json arguments{{"ttl_ms", options.ttl.count()}, {"scope", scope_text(options.scope)}};
  if (options.max_commands) arguments["max_commands"] = *options.max_commands;
  if (options.parent != Id::none) arguments["parent"] = to_string(options.parent);
  return client::order(*connection_, "session.open", arguments.dump()).id;
}

void Client::close_session(Id session) {
  control("session.close", json{{"session", to_string(session)}}.dump());
}

std::vector<ToolOffer> Client::tools(Id session, std::string_view scope) {
  json arguments{{"scope", scope_text(scope)}};
  if (session != Id::none) arguments["session"] = to_string(session);
  const auto listed = json::parse(control("tools", arguments.dump())).at("tools");
  std::vector<ToolOffer> offers;
  offers.reserve(listed.size());
  for (const auto& tool : listed) {
    offers.push_back({tool.at("name"), tool.at("description"), tool.at("input_schema").dump()});
  }
  return offers;
}

void Client::withdraw(Id command) { control("withdraw", json{{"id", to_string(command)}}.dump()); }

std::vector<Hold> Client::holds() {
  std::vector<Hold> holds;
  for (json page{{"more", true}}; page.at("more");) {
    const auto after = holds.empty() ? json::object() : json{{"after", to_string(holds.back().command.id)}};
    auto answer = client::order(*connection_, "holds", after.dump());
    page = json::parse(answer.json);
    for (const auto& details : page.at("holds")) {
      const auto command =
          std::ranges::find(answer.goods.messages, id_in(details.at("id")), &client::Entry::id);
      if (command == answer.goods.messages.end()) client::throw_forged("a hold came without its command");
      holds.push_back(hold_of(details, answer.goods.message(*command)));
    }
  }
  return holds;
}

void Client::approve(const Ref& command) {
  client::order(*connection_, "approve", "{}", {.parents = {command}});
}
void Client::reject(const Ref& command) {
  client::order(*connection_, "reject", "{}", {.parents = {command}});
}

bool Client::may_follow(const Command& command, std::string_view url) {
  // Bytes that are not UTF-8 become U+FFFD, so that the question is still asked and recorded.
  const auto arguments = json{{"url", url}}.dump(-1, ' ', false, json::error_handler_t::replace);
  try {
    client::order(*connection_, "redirect", arguments, {.parents = {command}});
    return is_utf8(url);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::denied) throw;
    return false;
  }
}

}  // namespace sealbus
