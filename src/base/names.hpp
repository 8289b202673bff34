#pragma once

#include <string_view>

namespace sealbus {

inline constexpr std::string_view operator_name = "operator";
inline constexpr std::string_view broker_name = "broker";
/// Topics that begin so are the broker's own.
inline constexpr std::string_view reserved_topic_prefix = "sealbus.";
inline constexpr std::string_view holds_topic_prefix = "sealbus.holds.";
inline constexpr std::string_view alerts_topic_prefix = "sealbus.alerts.";

inline constexpr std::string_view name_rule =
    "Use up to 64 ASCII letters, digits, '_', '-' and single dots, starting with a letter, digit or '_'.";
inline constexpr std::string_view topic_rule =
    "Use up to 255 bytes of words joined by dots, without spaces or control characters. Only a pattern may "
    "have '*' (one word) or a final '>' (the rest).";

/// For agents, roles, tools, tags, groups and stores. A name is safe as a file name and inside a topic.
bool is_name(std::string_view text);
/// Throws `invalid_input` unless an agent may have this name.
void require_agent_name(std::string_view text);
bool is_topic(std::string_view text);
bool is_pattern(std::string_view text);

/// Whether `pattern` matches every topic that `narrower`, a topic or a pattern, matches.
bool covers(std::string_view pattern, std::string_view narrower);
/// Whether some topic matches both patterns.
bool overlap(std::string_view left, std::string_view right);

/// Removes the first dot-separated word from `rest` and returns it.
std::string_view take_word(std::string_view& rest);

}  // namespace sealbus
