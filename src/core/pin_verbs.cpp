#include <fmt/format.h>

#include "base/text.hpp"
#include "core/control.hpp"
#include "policy/permissions.hpp"

namespace sealbus::core {
namespace {

using nlohmann::json;

std::string digest_of(const Order& order) {
  return identity::to_hex(wire::fingerprint(order.text("definition")));
}

const fb::PinT& pin_of(Desk& desk, const std::string& tool) {
  const auto* pin = desk.context.state.views.pins.find(tool);
  if (pin == nullptr) {
    throw Error(
        code::not_found(fmt::format("No definition of {} is pinned.", tool), "See `sealbus tools list`."));
  }
  return *pin;
}

json describe(Context& context, const std::unique_ptr<fb::DefinitionT>& definition, bool with_text) {
  if (!definition) return nullptr;
  const auto order = context.state.log.at(Id{definition->order});
  json described{{"digest", definition->digest}, {"id", to_string(order.id())}, {"executor", order.sender()}};
  if (!with_text) return described;
  const auto declared =
      json::parse(context.state.log.bodies(*order.tree).payload(order.leaf), nullptr, false);
  described["definition"] = declared.is_object() ? declared.value("definition", "") : "";
  return described;
}

json describe(Context& context, std::string_view tool, const fb::PinT& pin, bool with_text) {
  return {{"tool", tool},
          {"state", pin.changed ? "held" : "pinned"},
          {"accepted", describe(context, pin.accepted, with_text)},
          {"changed", describe(context, pin.changed, with_text)}};
}

Effect moving_pin(Desk& desk, std::string tool, std::optional<fb::DefinitionT> definition) {
  return [&desk, tool = std::move(tool), definition = std::move(definition)] {
    fb::ToolPinnedT pinned;
    pinned.tool = tool;
    if (definition) pinned.definition = std::make_unique<fb::DefinitionT>(*definition);
    desk.context.record(std::move(pinned));
  };
}

}  // namespace

Effect declare_tool(Desk& desk, const Order& order) {
  const auto tool = order.name("tool");
  require(policy::check_execute(acting_role(desk, order), tool));
  const fb::DefinitionT definition{.digest = digest_of(order), .order = raw(order.id)};
  return [&desk, tool, definition, stream = order.link.stream] {
    fb::ToolDeclaredT declared;
    declared.tool = tool;
    declared.stream = raw(stream);
    declared.definition = std::make_unique<fb::DefinitionT>(definition);
    desk.context.record(std::move(declared));
  };
}

Answer judge_declaration(Desk& desk, const Order& order) {
  const auto* pin = desk.context.state.views.pins.find(order.name("tool"));
  const bool is_held = pin != nullptr && (pin->changed || pin->accepted->digest != digest_of(order));
  return {{{"id", to_string(order.id)}, {"state", is_held ? "held" : "pinned"}}};
}

Answer list_pins(Desk& desk, const Order& /*order*/) {
  auto tools = json::array();
  desk.context.state.views.pins.scan([&](std::string_view key, const fb::PinT& pin) {
    tools.push_back(describe(desk.context, state::name_at(key, 1), pin, false));
  });
  return {{{"tools", std::move(tools)}}};
}

Answer show_pin(Desk& desk, const Order& order) {
  const auto tool = order.name("tool");
  return {describe(desk.context, tool, pin_of(desk, tool), true)};
}

// The digest binds the decision to what the operator saw: the server may have changed again since.
Effect pin_tool(Desk& desk, const Order& order) {
  constexpr std::size_t shortest_digest = 32;
  const auto tool = order.name("tool");
  const auto digest = order.text("digest");
  const auto& pin = pin_of(desk, tool);
  for (const auto* definition : {pin.changed.get(), pin.accepted.get()}) {
    if (definition != nullptr && digest.size() >= shortest_digest && definition->digest.starts_with(digest)) {
      return moving_pin(desk, tool, *definition);
    }
  }
  throw Error(code::not_found(
      fmt::format("Neither the accepted nor the latest definition of {} has that digest.", tool),
      fmt::format("It may have changed again. Read `sealbus tools show {}`, and give the digest there.",
                  tool)));
}

Effect unpin_tool(Desk& desk, const Order& order) {
  const auto tool = order.name("tool");
  pin_of(desk, tool);
  return moving_pin(desk, tool, std::nullopt);
}

}  // namespace sealbus::core
