#pragma once

#include "harness/results.hpp"
#include "harness/settings.hpp"

namespace sealbus::bench {

inline constexpr std::size_t fleet_size = 700;

void stream_256(const Settings& settings, Results& results);
void stream_4k(const Settings& settings, Results& results);
void fanout_16(const Settings& settings, Results& results);
void large(const Settings& settings, Results& results);
void agents_700(const Settings& settings, Results& results);
void latency(const Settings& settings, Results& results);

// These measure Sealbus alone.
void cluster_256(const Settings& settings, Results& results);
void failover(const Settings& settings, Results& results);
void tool_call(const Settings& settings, Results& results);
void mcp_call(const Settings& settings, Results& results);
/// The server that `mcp_call` starts: it answers every call on standard input at once.
void be_mcp_server(std::size_t result_size);
void cli_pipe(const Settings& settings, Results& results);
void python_256(const Settings& settings, Results& results);
void python_call(const Settings& settings, Results& results);
void decisions(const Settings& settings, Results& results);
/// Backlog, trace and footprint.
void big_store(const Settings& settings, Results& results);

}  // namespace sealbus::bench
