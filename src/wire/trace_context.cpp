#include "wire/trace_context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "identity/keys.hpp"

namespace sealbus::wire {
namespace {

constexpr std::string_view hop_prefix = "5eab";

}  // namespace

std::string next_hop(std::string_view traceparent) {
  if (traceparent.empty()) return {};
  std::array<std::uint8_t, 6> random{};
  identity::fill_random(random);
  // A Ref that a program filled in may hold anything, and Header::check will say so.
  const auto from = [&](std::size_t offset) {
    return traceparent.substr(std::min(offset, traceparent.size()));
  };
  return fmt::format("{}{}{}{}", traceparent.substr(0, 36), hop_prefix, identity::to_hex(random), from(52));
}

bool is_hop(std::string_view traceparent) { return span_id_of(traceparent).starts_with(hop_prefix); }

}  // namespace sealbus::wire
