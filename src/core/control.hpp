#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "core/cargo.hpp"
#include "core/switchboard.hpp"

// Control messages: signed requests to the broker itself. docs/protocol.md lists the verbs.
namespace sealbus::core {

class Recaller;
class Resets;

/// The parts of the core that a verb can reach.
struct Desk {
  Context& context;
  Switchboard& switchboard;
  Topics& topics;
  Dispatcher& dispatcher;
  Recaller& recaller;
  Resets& resets;
};

struct Order {
  Link& link;
  Id id;
  wire::Header header;
  nlohmann::json arguments;

  /// These throw `invalid_input` for a missing or ill-formed argument.
  [[nodiscard]] std::string text(const char* name) const;
  [[nodiscard]] std::string name(const char* name) const;
  [[nodiscard]] Id message(const char* name) const;
  [[nodiscard]] Duration duration(const char* name) const;
  [[nodiscard]] std::uint64_t number(const char* name, std::uint64_t most) const;
  /// False if it is left out.
  [[nodiscard]] bool flag(const char* name) const;
  /// The command that the order is about: its one parent.
  [[nodiscard]] Id command() const;
};

/// Makes a change that has been checked. It runs once the order itself is in the log.
using Effect = std::function<void()>;

struct Answer {
  nlohmann::json json = nlohmann::json::object();
  std::unique_ptr<Cargo> cargo;
};

/// A verb's change is apart from its answer, so an order that is sent again is safe to answer
/// again. Orders are rare, and each is a chain of checks, so verbs throw their denials.
struct Verb {
  std::string_view name;
  bool for_operator;
  Effect (*change)(Desk&, const Order&) = nullptr;
  Answer (*ask)(Desk&, const Order&) = nullptr;
};

/// The operator's other verbs are reports, which read a snapshot of the log away from the core.
const Verb& find_verb(std::string_view name);

/// Throws the denial, if there is one.
void require(std::optional<Denial> denial);
/// The role of the order's sender. Throws `no_role`.
const policy::Role& role_of(Desk& desk, const Order& order);

// identity_verbs.cpp
std::string agent_name(const Order& order);
/// A removed agent still has keys to revoke, exposure to clear and messages to hold.
const fb::AgentT& known_agent(Context& context, const std::string& name, bool even_if_removed);
Effect add_agent(Desk& desk, const Order& order);
Effect remove_agent(Desk& desk, const Order& order);
Effect clear_agent(Desk& desk, const Order& order);
Effect rotate_key(Desk& desk, const Order& order);
Effect revoke_key(Desk& desk, const Order& order);

// alert_verbs.cpp
Effect acknowledge_alert(Desk& desk, const Order& order);
Effect pardon_agent(Desk& desk, const Order& order);

// bus_verbs.cpp
Effect reload_policy(Desk& desk, const Order& order);
Effect retry_dead_letter(Desk& desk, const Order& order);
Effect clear_store(Desk& desk, const Order& order);
Answer status(Desk& desk, const Order& order);

// group_verbs.cpp
Answer list_groups(Desk& desk, const Order& order);
Effect remove_group(Desk& desk, const Order& order);

// containment_verbs.cpp
/// Like `role_of`, for what a quarantined agent may not do.
const policy::Role& acting_role(Desk& desk, const Order& order);
Effect quarantine_agent(Desk& desk, const Order& order);
Effect release_agent(Desk& desk, const Order& order);
Effect give_verdicts(Desk& desk, const Order& order);
/// Its part of the answer to `status`.
nlohmann::json containment_status(Desk& desk);

// recall/verbs.cpp
Effect open_recall(Desk& desk, const Order& order);
Answer name_recall(Desk& desk, const Order& order);
Effect lift_recall(Desk& desk, const Order& order);
Effect recover(Desk& desk, const Order& order);
Answer list_exposed(Desk& desk, const Order& order);
Effect begin_reset(Desk& desk, const Order& order);
Effect end_reset(Desk& desk, const Order& order);

// log_verbs.cpp
Answer checkpoint(Desk& desk, const Order& order);
Effect erase(Desk& desk, const Order& order);
Answer foresee_erasure(Desk& desk, const Order& order);
Answer show_retention(Desk& desk, const Order& order);

// epochs.cpp
Effect resume_commands(Desk& desk, const Order& order);

// agent_verbs.cpp
Effect open_session(Desk& desk, const Order& order);
Effect close_session(Desk& desk, const Order& order);
Effect approve(Desk& desk, const Order& order);
Effect reject(Desk& desk, const Order& order);
Effect redirect(Desk& desk, const Order& order);
Answer list_holds(Desk& desk, const Order& order);
Answer lookup(Desk& desk, const Order& order);

// tool_verbs.cpp
Answer describe_role(Desk& desk, const Order& order);
Answer list_tools(Desk& desk, const Order& order);
Effect withdraw(Desk& desk, const Order& order);

// pin_verbs.cpp
Effect declare_tool(Desk& desk, const Order& order);
Answer judge_declaration(Desk& desk, const Order& order);
Answer list_pins(Desk& desk, const Order& order);
Answer show_pin(Desk& desk, const Order& order);
Effect pin_tool(Desk& desk, const Order& order);
Effect unpin_tool(Desk& desk, const Order& order);

}  // namespace sealbus::core
