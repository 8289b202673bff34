#pragma once

#include "mcp/upstream/process.hpp"

namespace sealbus::mcp {

/// A server's definitions of its tools, under their names on the bus.
using Catalogue = std::map<std::string, json>;

/// An MCP server of either era, to which we are a client with no capabilities.
class Server {
 public:
  /// For a server's first answers. It may have to download itself.
  static constexpr Duration start_time = std::chrono::minutes(2);

  /// Returns once it has agreed on a protocol version. Throws `server_failed`.
  Server(const Launch& launch, std::function<void()> on_news, const std::stop_token& stop = {});

  /// Leaves out the tools that get no valid name, or the same one. Throws `server_failed`.
  Catalogue list_tools(std::string_view prefix, Duration timeout, const std::stop_token& stop = {});
  /// `arguments` is an object that has passed the gate. The response is as from Process::request.
  std::optional<json> call(const std::string& tool, std::string arguments, Duration timeout);

  Process& process() { return process_; }

 private:
  json ask(std::string_view method, json params, Duration timeout, const std::stop_token& stop);
  void begin_modern(const std::stop_token& stop);

  Process process_;
  /// What each request carries. Null in the era of `initialize`.
  json meta_;
  std::size_t left_out_ = 0;
};

}  // namespace sealbus::mcp
