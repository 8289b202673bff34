#include <fmt/format.h>

#include "core/control.hpp"
#include "detect/trust.hpp"

namespace sealbus::core {

Effect acknowledge_alert(Desk& desk, const Order& order) {
  const Id id = order.message("id");
  const auto* alert = desk.context.state.views.alerts.find(id);
  if (alert == nullptr) {
    throw Error(
        code::not_found(fmt::format("There is no alert {}.", raw(id)), "See `sealbus alerts --all`."));
  }
  if (alert->acknowledged != 0) return [] {};
  return [&desk, id] { desk.context.record(fb::AlertAcknowledgedT{.alert = raw(id)}); };
}

Effect pardon_agent(Desk& desk, const Order& order) {
  const auto name = order.name("name");
  if (desk.context.state.views.agents.find(name) == nullptr) {
    throw Error(code::unknown_agent(fmt::format("There is no agent {}.", name), "See `sealbus agent list`."));
  }
  return [&desk, name, id = order.id] {
    desk.context.record(fb::TrustChangedT{.agent = name, .score = detect::full_score, .message = raw(id)});
  };
}

}  // namespace sealbus::core
