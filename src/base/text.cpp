#include "base/text.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ctime>
#include <fstream>

#include "base/codes.hpp"
#include "base/limits.hpp"

namespace sealbus {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::pair<std::string_view, Duration>, 5> units = {
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

// Joiners (U+200C, U+200D) stay: Persian, Indic scripts and emoji need them.
bool hides_or_reorders(char32_t c) {
  return (c >= 0x80 && c <= 0x9f) || c == 0x61c || c == 0x200b || c == 0x200e || c == 0x200f ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x206f) || c == 0xfeff ||
         (c >= 0xe0000 && c <= 0xe01ef);
}

char32_t decode(std::string_view sequence) {
  char32_t point = static_cast<unsigned char>(sequence.front()) & (0x7fU >> sequence.size());
  for (const unsigned char byte : sequence.substr(1)) point = (point << 6U) | (byte & 0x3fU);
  return point;
}

void append_byte(std::string& shown, unsigned char byte) {
  if (byte == '\n') {
    shown += "\\n";
  } else if (byte == '\r') {
    shown += "\\r";
  } else if (byte == '\t') {
    shown += "\\t";
  } else if (byte < ' ' || byte >= 0x7f) {
    shown += fmt::format("\\x{:02x}", byte);
  } else {
    shown += static_cast<char>(byte);
  }
}

}  // namespace

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view bom = "\xef\xbb\xbf";
  return text.starts_with(bom) ? text.substr(bom.size()) : text;
}

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    auto sequence = text.substr(0, std::max(1, std::countl_one(lead)));
    if (sequence.size() == 1 || !is_utf8(sequence)) {
      sequence = text.substr(0, 1);
      append_byte(shown, lead);
    } else if (const std::uint32_t point = decode(sequence); hides_or_reorders(point)) {
      shown += point > 0xffff ? fmt::format("\\U{:08x}", point) : fmt::format("\\u{:04x}", point);
    } else {
      shown += sequence;
    }
    text.remove_prefix(sequence.size());
  }
  return shown;
}

std::optional<Duration> parse_duration(std::string_view text) {
  if (text == "0") return Duration::zero();
  Duration total{};
  do {
    std::uint32_t count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    text.remove_prefix(end - text.begin());
    const auto name = text.substr(0, text.find_first_of("0123456789"));
    const auto* unit = std::ranges::find_if(units, [&](const auto& known) { return known.first == name; });
    if (error != std::errc{} || unit == units.end()) return std::nullopt;
    total += count * unit->second;
    if (total > limits::longest_duration) return std::nullopt;
    text.remove_prefix(name.size());
  } while (!text.empty());
  return total;
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const auto& [name, length] : units) {
    if (duration >= length) text += fmt::format("{}{}", duration / length, name);
    duration %= length;
  }
  return text.empty() ? "0s" : text;
}

std::optional<Time> parse_time(std::string_view text, Time now) {
  if (const auto ago = parse_duration(text)) return now - *ago;
  const std::string whole(text);
  std::tm parts{};
  const char* rest = ::strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  Duration fraction{};
  if (*rest == '.') {
    ++rest;
    for (int unit = 100; *rest >= '0' && *rest <= '9'; unit /= 10, ++rest)
      fraction += Duration(unit * (*rest - '0'));
  }
  rest = ::strptime(rest, "%z", &parts);
  if (rest != whole.c_str() + whole.size()) return std::nullopt;
  const std::chrono::seconds offset(parts.tm_gmtoff);
  return Time(std::chrono::seconds(::timegm(&parts)) - offset + fraction);
}

std::string format_time(Time time) {
  const auto since_epoch = time.time_since_epoch();
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(static_cast<std::time_t>(since_epoch / 1s)),
                     (since_epoch % 1s).count());
}

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 16 * limits::kib> chunk{};
  while (file && text.size() <= limit) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), file.gcount());
  }
  if (text.size() > limit) {
    throw Error(code::too_large(fmt::format("{} has more than {} bytes.", printable(path.string()), limit),
                                "Check that this is the file you meant."));
  }
  if (!file.eof()) {
    throw Error(code::invalid_input(
        fmt::format("Cannot read {}: {}.", printable(path.string()), std::strerror(errno)),
        "Check the path and its permissions."));
  }
  return text;
}

}  // namespace sealbus
