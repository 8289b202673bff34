#pragma once

#include "base/limits.hpp"
#include "core/court.hpp"

namespace sealbus::core {

/// Rules on one tree's messages: their taint first, so that a denial has its lineage too, then the verdict.
class Judge {
 public:
  Judge(Court& court, std::string_view sender);

  /// A control message is checked only for its parents; its verb decides the rest.
  void rule(const state::Envelope& envelope, state::Ruling& ruling);

 private:
  /// Null unless the binding names a message. What it reads counts towards `limits::judged_bytes`.
  state::TreePtr tree_of(const fb::Binding& binding);
  [[nodiscard]] std::optional<Denial> check_reading() const;
  std::optional<Denial> inherit(const state::Envelope& envelope, state::Ruling& ruling);
  std::optional<Denial> add_own_taint(const state::Envelope& envelope, state::Ruling& ruling);
  std::optional<Denial> check_form(const state::Envelope& envelope, const state::Ruling& ruling);
  std::optional<Denial> check_attachments(const wire::Header& header);
  std::optional<Denial> rule_on_topic(const state::Envelope& envelope, state::Ruling& ruling);
  std::optional<Denial> rule_on_reply(const state::Envelope& envelope, const state::Ruling& ruling);
  std::optional<Denial> rule_on_result(const state::Envelope& envelope, state::Ruling& ruling);
  std::optional<Denial> declassify(const state::Envelope& envelope, state::Ruling& ruling);
  std::optional<Denial> verdict(const state::Envelope& envelope, state::Ruling& ruling);

  Court& court_;
  const policy::Role* role_;
  bool is_narrowed_;
  /// Its own cache, so that a verdict does not depend on what the log happens to have in memory.
  state::Cache<state::TreePtr> trees_{16 * limits::mib};
  std::size_t bytes_read_ = 0;
};

/// The command that a tool_result answers, if its sender was handed it and it has no result yet.
const fb::CallT* call_awaiting(Court& court, std::string_view sender, const wire::Header& result);

/// The one denial for a message that does not exist, has another digest, or never reached the agent.
Denial unknown_message(std::string_view agent, Id id);

}  // namespace sealbus::core
