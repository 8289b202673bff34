#pragma once

#include "arguments/json.hpp"
#include "audit/report.hpp"
#include "policy/gate.hpp"

namespace sealbus::audit {

/// A recorded command that was not denied, with its references bound.
struct PastCommand {
  const policy::Role& role;
  const policy::Tool& tool;
  const state::Logged& message;
  std::string_view payload;
  const arguments::Document& arguments;
  std::span<const policy::Attachment> attachments;

  /// By another policy with the same roles, leaving its session aside.
  [[nodiscard]] policy::Decision decide(const policy::Policy& other) const;
};

/// Visits the commands that agents of the wanted roles sent to tools that those roles are still granted.
void visit_commands(Archive& archive, const std::function<bool(const policy::Role&)>& wanted,
                    const std::function<void(const PastCommand&)>& visit);

}  // namespace sealbus::audit
