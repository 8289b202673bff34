#pragma once

#include "mcp/role.hpp"
#include "mcp/serve.hpp"

namespace sealbus::mcp {

/// Where a model's actions take place. It is fixed at the start, and nothing in a request can change it.
///
/// A client may restart its server in mid-conversation, so the start of a process is no reason to forget
/// taint. The constructor throws `invalid_input` for each set-up in which it would be.
class Conversation {
 public:
  Conversation(Client& client, const ServeOptions& options);
  Conversation(const Conversation&) = delete;
  /// Closes the session, if it opened one.
  ~Conversation();

  [[nodiscard]] Client& client() const { return client_; }
  [[nodiscard]] const Role& role() const { return role_; }
  [[nodiscard]] Duration wait() const { return options_.wait; }
  [[nodiscard]] std::vector<ToolOffer> tools() const;
  [[nodiscard]] SendOptions sending(const std::stop_token& stop) const;
  /// Whether the broker keeps the exposure from this session apart from that of the model's later calls.
  [[nodiscard]] bool is_foreign(Id session) const;

 private:
  void check_memory() const;

  Client& client_;
  const ServeOptions& options_;
  Role role_;
  Id session_;
};

}  // namespace sealbus::mcp
