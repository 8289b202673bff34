#include <fmt/format.h>

#include <array>
#include <charconv>

#include "base/text.hpp"

namespace sealbus {
namespace {

constexpr std::array<std::string_view, 4> size_units = {"B", "KiB", "MiB", "GiB"};
constexpr std::uint64_t size_step = 1024;

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  std::uint32_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(rest - text.data());
  if (text.starts_with(' ')) text.remove_prefix(1);
  std::uint64_t bytes = number;
  for (const auto unit : size_units) {
    if (text == unit) return bytes;
    bytes *= size_step;
  }
  return std::nullopt;
}

std::string format_size(std::uint64_t bytes) {
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % size_step == 0 && unit + 1 < size_units.size(); ++unit) bytes /= size_step;
  return fmt::format("{}{}", bytes, size_units.at(unit));
}

}  // namespace sealbus
