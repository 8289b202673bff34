#pragma once

#include "core/court.hpp"
#include "policy/gate.hpp"

// Where the bus meets the tool gate: when a command arrives, when it leaves, and when it is redirected.
namespace sealbus::core {

/// Sets the verdict of a command whose taint is known, or returns its denial.
std::optional<Denial> rule_on_command(Court& court, const policy::Role& role, const state::Envelope& command,
                                      state::Ruling& ruling);

/// What a command is handed to an executor with.
struct Release {
  fb::DispatchedT terms;
  std::vector<PathGrant> paths;
};

/// A waiting command ends if its caller, its approver or the sender of an attachment is quarantined.
std::optional<Denial> check_quarantines(Court& court, const state::Logged& command);

/// Checks a waiting command again, under today's policy, keys and sessions.
Result<Release> release(Court& court, const state::Logged& command);

/// The store, source and taints of a command's result. The executor is for the caller to fill in.
fb::DispatchedT terms_of(Court& court, const state::Logged& command);

std::optional<Denial> check_redirect(Court& court, const state::Logged& command, std::string_view url);

}  // namespace sealbus::core
