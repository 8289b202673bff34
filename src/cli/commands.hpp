#pragma once

#include "cli/menu.hpp"

// X(name) stands for name.cpp, which defines declare_name. --help lists the commands in this order.
// clang-format off
#define SEALBUS_OPERATOR_COMMANDS(X) \
  X(demo)                            \
  X(init)                            \
  X(serve)                           \
  X(console)                         \
  X(identities)                      \
  X(rotation)                        \
  X(tokens)                          \
  X(operators)                       \
  X(alerts)                          \
  X(quarantine)                      \
  X(policy)                          \
  X(replay)                          \
  X(tools)                           \
  X(backup)                          \
  X(trace)                           \
  X(recall)                          \
  X(groups)                          \
  X(trail)                           \
  X(monitoring)                      \
  X(verify)                          \
  X(retention)                       \
  X(upkeep)

#define SEALBUS_AGENT_COMMANDS(X) \
  X(send)                         \
  X(sub)                          \
  X(exec)                         \
  X(screen)                       \
  X(mcp)                          \
  X(session)                      \
  X(approvals)
// clang-format on

namespace sealbus::cli {

#define SEALBUS_DECLARE(name) void declare_##name(Menu menu);
SEALBUS_OPERATOR_COMMANDS(SEALBUS_DECLARE)
SEALBUS_AGENT_COMMANDS(SEALBUS_DECLARE)
#undef SEALBUS_DECLARE

}  // namespace sealbus::cli
