#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "sealbus/error.hpp"

// The catalogue of stable codes. docs/errors.md explains each.
#define SEALBUS_CODES(X)          \
  X(usage, invalid_input)         \
  X(usage, too_large)             \
  X(usage, invalid_policy)        \
  X(usage, invalid_scope)         \
  X(usage, invalid_key_file)      \
  X(usage, no_bus)                \
  X(usage, unknown_agent)         \
  X(usage, unknown_role)          \
  X(usage, already_exists)        \
  X(usage, unsafe_database)       \
  X(usage, cluster_mismatch)      \
  X(failed, database_failed)      \
  X(failed, lease_lost)           \
  X(failed, not_found)            \
  X(failed, no_broker)            \
  X(failed, cannot_listen)        \
  X(failed, bus_in_use)           \
  X(failed, storage_failed)       \
  X(failed, not_verified)         \
  X(failed, erased)               \
  X(failed, still_needed)         \
  X(failed, disk_full)            \
  X(failed, bad_backup)           \
  X(failed, bus_restored)         \
  X(failed, io_failed)            \
  X(failed, internal)             \
  X(failed, closed)               \
  X(failed, cancelled)            \
  X(failed, forked)               \
  X(failed, malformed)            \
  X(failed, unsupported_version)  \
  X(failed, not_connected)        \
  X(failed, forged_delivery)      \
  X(failed, no_responders)        \
  X(failed, outcome_unknown)      \
  X(failed, executor_lost)        \
  X(failed, withdrawn)            \
  X(failed, server_failed)        \
  X(timed_out, timed_out)         \
  X(timed_out, deadline_passed)   \
  X(timed_out, commands_paused)   \
  X(timed_out, awaiting_approval) \
  X(denied, key_refused)          \
  X(denied, key_expired)          \
  X(denied, key_lapsed)           \
  X(denied, not_renewable)        \
  X(denied, token_spent)          \
  X(denied, key_revoked)          \
  X(denied, bad_signature)        \
  X(denied, wrong_sender)         \
  X(denied, unknown_stream)       \
  X(denied, counter_gap)          \
  X(denied, counter_reused)       \
  X(denied, limit_reached)        \
  X(denied, quota_reached)        \
  X(denied, operator_only)        \
  X(denied, no_role)              \
  X(denied, type_not_granted)     \
  X(denied, topic_not_granted)    \
  X(denied, tool_not_granted)     \
  X(denied, not_executor)         \
  X(denied, not_a_request)        \
  X(denied, unknown_tag)          \
  X(denied, unknown_parent)       \
  X(denied, parent_required)      \
  X(denied, bad_reference)        \
  X(denied, taint_not_accepted)   \
  X(denied, invalid_arguments)    \
  X(denied, unknown_argument)     \
  X(denied, missing_argument)     \
  X(denied, argument_not_allowed) \
  X(denied, path_not_allowed)     \
  X(denied, path_escape)          \
  X(denied, url_not_allowed)      \
  X(denied, not_closed)           \
  X(denied, recalled)             \
  X(denied, source_recalled)      \
  X(denied, reset_not_asked)      \
  X(denied, idempotency_conflict) \
  X(denied, session_required)     \
  X(denied, session_not_granted)  \
  X(denied, unknown_session)      \
  X(denied, session_ended)        \
  X(denied, out_of_scope)         \
  X(denied, budget_spent)         \
  X(denied, trust_too_low)        \
  X(denied, quarantined)          \
  X(denied, not_screened)         \
  X(denied, not_screener)         \
  X(denied, not_approver)         \
  X(denied, self_approval)        \
  X(denied, not_held)             \
  X(denied, policy_changed)       \
  X(denied, tool_changed)         \
  X(denied, approval_rejected)    \
  X(denied, approval_expired)

namespace sealbus {

struct Code {
  std::string_view name;
  ErrorKind kind;

  Denial operator()(std::string reason, std::string remedy, std::string rule = {}) const {
    return {std::string(name), std::move(reason), std::move(remedy), std::move(rule)};
  }
  bool operator==(std::string_view other) const { return name == other; }
};

namespace code {
#define SEALBUS_DEFINE_CODE(kind, name) inline constexpr Code name{#name, ErrorKind::kind};
SEALBUS_CODES(SEALBUS_DEFINE_CODE)
#undef SEALBUS_DEFINE_CODE

#define SEALBUS_LIST_CODE(kind, name) name,
inline constexpr Code all[] = {SEALBUS_CODES(SEALBUS_LIST_CODE)};
#undef SEALBUS_LIST_CODE
}  // namespace code

/// A value, or the expected reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : outcome_(std::move(value)) {}
  Result(Denial denial) : outcome_(std::move(denial)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  T& operator*() { return std::get<0>(outcome_); }
  const T& operator*() const { return std::get<0>(outcome_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Denial& denial() const { return std::get<1>(outcome_); }

  T or_throw() && {
    if (!*this) throw Error(denial());
    return std::move(**this);
  }

 private:
  std::variant<T, Denial> outcome_;
};

}  // namespace sealbus
