#include "core/pins.hpp"

#include <fmt/format.h>

namespace sealbus::core {

std::optional<Denial> check_pin(Court& court, std::string_view tool) {
  const auto* pin = court.state.views.pins.find(tool);
  if (pin == nullptr || !pin->changed) return std::nullopt;
  return code::tool_changed(
      fmt::format("The definition of {} has changed, so the tool is held and the command did not run.", tool),
      fmt::format("Have an operator look at `sealbus tools show {}`, and accept or reject the change.",
                  tool));
}

bool fits_pin(Court& court, std::string_view tool, std::uint64_t stream) {
  const auto* pin = court.state.views.pins.find(tool);
  if (pin == nullptr) return true;
  const auto* declared = court.state.views.declarations.find(tool, stream);
  return declared != nullptr && declared->digest == pin->accepted->digest;
}

std::string how_to_serve(Court& court, std::string_view tool) {
  if (court.state.views.pins.find(tool) == nullptr) {
    return fmt::format("Start one with `sealbus exec {}` or `sealbus mcp wrap`, or allow a longer timeout.",
                       tool);
  }
  return fmt::format(
      "Start `sealbus mcp wrap` with a server that has the definition in `sealbus tools show {}`, or allow a "
      "longer timeout.",
      tool);
}

}  // namespace sealbus::core
