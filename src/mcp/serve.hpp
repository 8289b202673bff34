#pragma once

#include <optional>
#include <stop_token>

#include "sealbus/client.hpp"

namespace sealbus::mcp {

struct ServeOptions {
  /// A session that the host opened for this conversation.
  Id session = Id::none;
  /// The host's word that no conversation outlives this process.
  bool one_conversation = false;
  /// TOML, for a session of the gateway's own.
  std::optional<std::string> scope;
  /// That session's lifetime.
  Duration ttl{};
  /// How long a request may go unanswered.
  Duration wait{};
};

/// Is an MCP server on the two descriptors, until the input ends or `stop`.
void serve(Client& client, const ServeOptions& options, int input, int output, const std::stop_token& stop);

}  // namespace sealbus::mcp
