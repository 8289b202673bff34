#pragma once

#include <map>
#include <mutex>

#include "mcp/gateway/conversation.hpp"
#include "mcp/protocol/lines.hpp"
#include "mcp/protocol/rpc.hpp"

namespace sealbus::mcp {

/// Turns tool calls into commands. A client cannot wait for long, so a command that is still held or running
/// is answered as pending, and the same call then waits for that command instead of making another.
class Calls {
 public:
  explicit Calls(const Conversation& conversation) : conversation_(conversation) {}

  /// `as_sent` is the text of `arguments`. A stop withdraws the command, unless it has been dispatched.
  json call(std::string_view tool, const json& arguments, std::string_view as_sent,
            const std::stop_token& stop);

 private:
  struct Unfinished {
    Digest key;
    Error error;
    Clock::time_point since;
    std::size_t waiters = 0;
  };

  /// The same whatever the order of the keys, which a model will not keep.
  static Digest key_of(std::string_view tool, const json& arguments);
  /// Counts this call as waiting for the command that it repeats, if there is one.
  std::optional<Error> join(std::string_view tool, const json& arguments);
  /// Undoes `join`. True if another call still waits for the command.
  bool leave(Id command);
  void forget(Id command);
  json pending(std::string_view tool, const json& arguments, const Error& error);
  /// False if it is too late.
  bool withdraw(Id command);

  const Conversation& conversation_;
  std::mutex mutex_;
  std::map<Id, Unfinished> unfinished_;
};

}  // namespace sealbus::mcp
