#include "mcp/gateway/conversation.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "base/codes.hpp"

namespace sealbus::mcp {
namespace {

constexpr Duration closing_time = std::chrono::seconds(2);

[[noreturn]] void refuse(std::string reason, std::string remedy) {
  throw Error(code::invalid_input(std::move(reason), std::move(remedy)));
}

}  // namespace

Conversation::Conversation(Client& client, const ServeOptions& options)
    : client_(client), options_(options), role_(Role::of(client)), session_(options.session) {
  check_memory();
  // A wrong session or scope is reported now, and not to the model.
  static_cast<void>(tools());
  const bool needs_one = session_ == Id::none && (role_.requires_session || role_.memory == "session");
  if (!options.scope && !needs_one) return;
  session_ =
      client.open_session({.ttl = options.ttl, .scope = options.scope.value_or(""), .parent = session_});
}

Conversation::~Conversation() {
  if (session_ == options_.session) return;
  try {
    client_.control("session.close", nlohmann::json{{"session", to_string(session_)}}.dump(), closing_time);
  } catch (const std::exception& error) {
    spdlog::warn("Session {} stays open until it expires: {}", to_string(session_), error.what());
  }
}

void Conversation::check_memory() const {
  if (role_.memory == "message") {
    refuse(
        fmt::format("Role {} has memory = \"message\", but a model remembers what it has read.", role_.name),
        "Use a role with the default memory, \"agent\".");
  }
  if (role_.memory != "session" || options_.one_conversation) return;
  if (options_.session == Id::none) {
    refuse(fmt::format("Role {} has memory = \"session\", so a restart of the gateway would drop the taint "
                       "of a conversation that goes on.",
                       role_.name),
           "Use a role with the default memory, \"agent\". Or give the conversation's --session, or "
           "--one-conversation if the host starts one gateway for each and never restarts it.");
  }
  if (options_.scope) {
    refuse("--scope opens a child session, whose taint a restart of the gateway would drop.",
           "Give the scope to `sealbus session open` instead.");
  }
}

std::vector<ToolOffer> Conversation::tools() const {
  return client_.tools(session_, options_.scope.value_or(""));
}

SendOptions Conversation::sending(const std::stop_token& stop) const {
  return {.session = session_, .timeout = options_.wait, .stop = stop};
}

bool Conversation::is_foreign(Id session) const {
  return role_.memory == "session" && session != Id::none && session != session_;
}

}  // namespace sealbus::mcp
