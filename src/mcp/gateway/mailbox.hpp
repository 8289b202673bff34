#pragma once

#include "mcp/gateway/conversation.hpp"
#include "mcp/protocol/rpc.hpp"

namespace sealbus::mcp {

/// Publishing, receiving and replying as tools, for agents that have only MCP.
class Mailbox {
 public:
  /// From now on the broker keeps the messages that the role subscribes to, in a group named after the agent.
  explicit Mailbox(const Conversation& conversation);

  /// The definitions of those tools that the role has a use for.
  [[nodiscard]] const json& tools() const { return tools_; }
  [[nodiscard]] bool offers(std::string_view tool) const;
  /// Throws the denial.
  [[nodiscard]] json call(std::string_view tool, std::string_view as_sent, const std::stop_token& stop) const;

 private:
  [[nodiscard]] Subscription subscribe(std::string_view pattern) const;
  [[nodiscard]] json send(const json& arguments, const std::stop_token& stop) const;
  [[nodiscard]] json receive(const json& arguments, const std::stop_token& stop) const;
  [[nodiscard]] json shown(Message message) const;

  const Conversation& conversation_;
  json tools_ = json::array();
};

}  // namespace sealbus::mcp
