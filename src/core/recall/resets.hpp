#pragma once

#include <map>

#include "core/switchboard.hpp"

namespace sealbus::core {

/// Asks agents to reset their models' contexts, and clears each once all its connected clients have.
/// Only the request is durable: after a restart, a client that had got half-way starts again.
class Resets {
 public:
  Resets(Context& context, Switchboard& switchboard) : context_(context), switchboard_(switchboard) {}

  void ask(std::vector<std::string> agents);
  /// A client has said Hello with a stream that it had before.
  void on_resumed(const Link& link);
  void on_offer(Link& link);

  /// These two throw `reset_not_asked`.
  void check_may_begin(const Link& link) const;
  void check_has_begun(const Link& link) const;
  void begin(const Link& link, Id order);
  void finish(const Link& link, bool has_failed);

  /// For each connected agent that has been asked: `resetting`, `failed` or `no_hook`.
  [[nodiscard]] std::map<std::string, std::string_view> progress() const;
  void advance();

 private:
  enum class Stage : std::uint8_t { waiting, begun, failed, done };

  struct Attempt {
    Id began;
    std::map<Id, Stage> streams;
  };

  [[nodiscard]] bool is_asked(const std::string& agent) const;
  [[nodiscard]] Stage stage_of(const Link& link) const;
  void prompt(const Link& link);
  void clear(const std::string& agent, const Attempt& attempt);

  Context& context_;
  Switchboard& switchboard_;
  std::map<std::string, Attempt> attempts_;
  bool has_news_ = false;
  Time last_look_;
};

}  // namespace sealbus::core
