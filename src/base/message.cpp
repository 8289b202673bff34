#include "sealbus/message.hpp"

#include <algorithm>
#include <charconv>

namespace sealbus {
namespace {
constexpr std::array<std::string_view, 6> type_names = {"agent_result", "user_request", "system_command",
                                                        "tool_result",  "notice",       "control"};
}

std::string to_string(Id id) { return std::to_string(static_cast<std::uint64_t>(id)); }

std::optional<Id> parse_id(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || text.front() == '0') return std::nullopt;
  return Id{number};
}

std::string_view to_string(Type type) { return type_names.at(static_cast<std::size_t>(type)); }

std::optional<Type> parse_type(std::string_view text) {
  const auto* found = std::ranges::find(type_names, text);
  if (found == type_names.end()) return std::nullopt;
  return static_cast<Type>(found - type_names.begin());
}

}  // namespace sealbus
