#pragma once

#include <chrono>
#include <cstddef>

#include "sealbus/message.hpp"

// Every bound in one place. docs/limits.md repeats those that users can meet.
namespace sealbus::limits {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// Envelopes
inline constexpr std::size_t payload_bytes = 16 * mib;
inline constexpr std::size_t attached_bytes = 16 * mib;
inline constexpr std::size_t header_bytes = 32 * kib;
inline constexpr std::size_t frame_bytes = payload_bytes + mib;
inline constexpr std::size_t tree_leaves = 1000;
/// The headers and bodies of a tree with more than one leaf: reading one message loads them all.
inline constexpr std::size_t tree_bytes = 512 * kib;
/// What the parents and attachments of one tree's messages may make the broker read.
inline constexpr std::size_t judged_bytes = 1024 * mib;
inline constexpr std::size_t parents = 256;
inline constexpr std::size_t attachments = 64;
inline constexpr std::size_t declared_tags = 32;
inline constexpr std::size_t name_bytes = 64;
inline constexpr std::size_t topic_bytes = 255;
inline constexpr std::size_t source_bytes = 8 * kib;
inline constexpr std::size_t idempotency_key_bytes = 255;
inline constexpr std::size_t media_type_bytes = 255;
inline constexpr std::size_t reason_bytes = 2 * kib;

// Keys
inline constexpr std::size_t key_file_bytes = 64 * kib;
inline constexpr std::size_t successions = 128;
inline constexpr std::size_t listed_renewals = 8;
inline constexpr std::size_t listed_certificates = 2000;
/// Each costs the broker a signature check.
inline constexpr std::size_t reissued_keys = 200;
/// The one message of a connection that is only to enrol or renew a key.
inline constexpr std::size_t errand_bytes = kib;
inline constexpr std::size_t remembered_certificates = 65536;
inline constexpr Duration shortest_key = std::chrono::seconds(1);
/// How long a renewed key still works, for the processes that have yet to notice its successor.
inline constexpr Duration renewal_grace = std::chrono::minutes(1);
inline constexpr Duration shortest_renewal_grace = std::chrono::seconds(10);
/// How long after its lifetime a key can still be renewed.
inline constexpr Duration lapsed_key = std::chrono::hours(24 * 30);

// Policy and arguments
inline constexpr std::size_t policy_bytes = 8 * mib;
inline constexpr std::size_t scope_bytes = 64 * kib;
inline constexpr std::size_t order_bytes = 512 * kib;
inline constexpr std::size_t report_bytes = 64 * mib;
inline constexpr std::size_t json_depth = 32;
inline constexpr std::size_t json_values = 250'000;
inline constexpr std::size_t key_parts = 32;
inline constexpr std::size_t rule_depth = 12;
inline constexpr std::size_t scope_rules = 512;
inline constexpr std::size_t scope_patterns = 16;
inline constexpr std::size_t scope_pattern_bytes = 128 * kib;
/// Comparisons and regular expression steps that sessions' scopes may spend on one command.
inline constexpr std::size_t scope_steps = 4'000'000;
inline constexpr std::size_t path_grant_bytes = 512 * kib;
inline constexpr std::size_t path_bytes = 4095;
inline constexpr std::size_t session_depth = 8;
inline constexpr std::size_t provenance_hops = 1000;
inline constexpr Duration longest_duration = std::chrono::hours(24 * 365 * 100);

// Delivery
inline constexpr std::size_t subscriptions_per_connection = 1024;
inline constexpr std::size_t awaited_per_connection = 65536;
inline constexpr std::size_t credit_messages = 16384;
inline constexpr std::size_t credit_bytes = 8 * mib;
inline constexpr std::size_t unacknowledged_runs = 100'000;
/// Below a queue's, so that one member cannot bring its group to a halt.
inline constexpr std::size_t unacknowledged_runs_per_agent = unacknowledged_runs / 2;
inline constexpr std::size_t awaited_per_agent = 4 * awaited_per_connection;
inline constexpr std::size_t unsent_frames = 4 * credit_messages;
inline constexpr std::size_t unread_frames = 64;
inline constexpr std::size_t free_disk_bytes = 256 * mib;
inline constexpr std::size_t order_bytes_on_full_disk = 16 * kib;
inline constexpr std::size_t recorded_refusals_per_minute = 100;
inline constexpr std::size_t quarantine_reason_bytes = kib;
/// The messages that one control message of a screener may pass.
inline constexpr std::size_t verdicts = 1000;

// MCP
/// Escaping can double a payload, and servers often send a result both as text and as structured content.
inline constexpr std::size_t mcp_line_bytes = 4 * payload_bytes;
inline constexpr std::size_t mcp_depth = 128;
inline constexpr std::size_t mcp_values = 4'000'000;
inline constexpr std::size_t mcp_tools = 1024;
inline constexpr std::size_t mcp_requests = 64;
inline constexpr std::size_t mcp_unfinished_calls = 256;

// Detection
inline constexpr std::size_t alert_messages = 8;
inline constexpr std::size_t alert_agents = 32;
inline constexpr std::size_t listed_alerts = 100;
inline constexpr std::size_t trust_entries = 10;
/// What one agent's profile remembers. The least recently used make room.
inline constexpr std::size_t known_resources = 256;
inline constexpr std::size_t known_tools = 64;
inline constexpr std::size_t known_topics = 16;
inline constexpr std::size_t known_sessions = 64;
/// How much of what detection has counted a crash can lose.
inline constexpr Duration unsaved_profile = std::chrono::seconds(30);

// Reports
inline constexpr std::size_t report_items = 1'000'000;
inline constexpr std::size_t listed_rows = 100'000;
inline constexpr std::size_t trace_nodes = 20'000;
inline constexpr std::size_t trace_bytes = 56 * mib;
/// Index rows and messages that a downward trace may examine for inferred descendants.
inline constexpr std::size_t trace_steps = 5'000'000;
/// What a search for a command's arguments may read, at one hop and in all.
inline constexpr std::size_t search_hop_bytes = 64 * mib;
inline constexpr std::size_t search_bytes = 256 * mib;
inline constexpr std::size_t received_messages = 100;
inline constexpr std::size_t replay_changes = 1000;

// Liveness
inline constexpr Duration handshake = std::chrono::seconds(10);
inline constexpr Duration ping_interval = std::chrono::seconds(10);
inline constexpr Duration silence = std::chrono::seconds(30);
/// A longer frame is announced, and its receiver allows it the time that the slowest link would take.
inline constexpr std::size_t unannounced_bytes = 512 * kib;
inline constexpr std::size_t slowest_bytes_per_second = 32 * kib;
/// How long a client that lost its connection keeps the messages and commands that it was handed.
inline constexpr Duration reconnect_grace = std::chrono::seconds(3);
inline constexpr Duration restart_grace = std::chrono::seconds(5);

// Turns: what one agent gets of the broker's round before the next agent does
inline constexpr std::size_t turn_frames = 256;
inline constexpr std::size_t turn_bytes = 2 * mib;
inline constexpr Duration turn_time = std::chrono::milliseconds(25);
inline constexpr std::size_t turn_queues = 32;
inline constexpr std::size_t turn_output_bytes = 8 * mib;
/// After a frame that took this long, its agent waits as long again.
inline constexpr Duration costly_frame = std::chrono::milliseconds(200);

// Connections that have not sent a frame yet
/// For each agent. Further handshakes wait.
inline constexpr std::size_t silent_connections = 64;
inline constexpr std::size_t waiting_handshakes = 2048;
inline constexpr std::size_t stranger_bytes = 64 * kib;
inline constexpr std::size_t spare_descriptors = 4096;

// Denials
/// A larger denied message uses the quota of several.
inline constexpr std::size_t denial_bytes = kib;
/// Past so many kinds of one agent's denials, other tags no longer make another kind.
inline constexpr std::size_t denial_kinds = 256;

/// The SDK's window and the largest message after it.
inline constexpr std::size_t least_backlog = 32 * mib;

/// The defaults of what a policy can set for each agent. A rate of 0 is no limit.
struct PerAgent {
  std::size_t payload = payload_bytes;
  std::size_t parents = limits::parents;
  std::size_t tags = declared_tags;
  std::size_t session_depth = limits::session_depth;

  std::size_t messages_per_second = 0;
  std::size_t bytes_per_second = 0;
  std::size_t requests_per_second = 5000;
  std::size_t connects_per_second = 200;
  std::size_t streams_per_minute = 20'000;
  std::size_t denials_per_minute = 1000;

  std::size_t connections = 1024;
  std::size_t backlog = 256 * mib;
  std::size_t unacknowledged = 1'000'000;
  std::size_t subscriptions = 4096;
  std::size_t groups = 4096;
  std::size_t sessions = 100'000;
  std::size_t commands = 20'000;
  std::size_t holds = 1000;
};

/// The defaults of the policy's [limits].
struct PerBus {
  PerAgent each;
  std::size_t total_connections = 65536;
  std::size_t handshakes = 8192;
  std::size_t disk_reserve = 8192 * mib;
};

}  // namespace sealbus::limits
