#pragma once

#include <stop_token>

#include "mcp/upstream/launch.hpp"
#include "sealbus/client.hpp"

namespace sealbus::mcp {

struct WrapOptions {
  std::string prefix;
  /// How many commands of one tool may run at once.
  std::size_t jobs = 0;
  /// How long the server may take over one call.
  Duration timeout{};
};

/// Serves those of the server's tools that the client's role executes, until `stop`. Throws if the server
/// does not start the first time. After that it is restarted whenever it fails.
void wrap(Client& client, const Launch& launch, const WrapOptions& options, const std::stop_token& stop);

}  // namespace sealbus::mcp
