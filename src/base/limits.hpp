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
inline constexpr std::size_t key_file_bytes = 4 * kib;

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
inline constexpr std::size_t mcp_subscriptions = 32;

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

}  // namespace sealbus::limits
