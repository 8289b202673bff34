#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "sealbus/message.hpp"

namespace sealbus {

bool is_utf8(std::string_view text);
std::string_view without_bom(std::string_view text);

/// Makes any bytes safe to show on one line: controls, direction overrides, invisible characters and invalid
/// UTF-8 become escapes such as \n, \x1b and \u202e.
std::string printable(std::string_view text);

/// Reads "250ms", "5s", "1h30m", "7d" and "0".
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);
/// Reads "500B", "64KiB", "16MiB" and "20 GiB".
std::optional<std::uint64_t> parse_size(std::string_view text);
/// In the largest of those units that leaves a whole number.
std::string format_size(std::uint64_t bytes);
/// RFC 3339 in UTC, with milliseconds.
std::string format_time(Time time);
/// Reads RFC 3339, such as "2027-01-02T12:00:00Z", or a duration, which means so long before `now`.
std::optional<Time> parse_time(std::string_view text, Time now);

/// Throws an Error that names the file if it cannot be read or has more than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

/// A map that can be searched with a string_view.
template <typename Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

}  // namespace sealbus
