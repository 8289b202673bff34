#include <fmt/format.h>

#include <algorithm>

#include "core/control.hpp"
#include "core/recall/recaller.hpp"
#include "core/recall/resets.hpp"
#include "core/recall/terms.hpp"
#include "state/recalls.hpp"

namespace sealbus::core {
namespace {

/// Calls visit(name, row, recalls) for each agent that remembers the recall in `id`, or without one any.
/// Removed agents and those without a memory have nothing to reset.
template <typename Visit>
void visit_exposed(Context& context, const Order& order, Visit visit) {
  const Id wanted = order.arguments.contains("id") ? order.message("id") : Id::none;
  if (order.arguments.contains("id")) known_recall(context.state, wanted);
  context.state.views.agents.scan([&](std::string_view key, const fb::AgentT& agent) {
    const auto recalls = state::recalls_in(agent.exposure);
    const auto* role = context.policy->role(agent.role);
    if (recalls.empty() || (wanted != Id::none && std::ranges::count(recalls, wanted) == 0) ||
        agent.role.empty() || (role != nullptr && role->memory == policy::Memory::message)) {
      return;
    }
    visit(std::string(state::name_at(key, 1)), agent, recalls);
  });
}

}  // namespace

Effect open_recall(Desk& desk, const Order& order) {
  auto terms = read_recall_terms(desk.context.state, order.arguments);
  terms.recall = raw(order.id);
  return [&desk, terms] {
    if (terms.what == fb::Recalled::key && !desk.context.state.is_revoked(identity::KeyId{terms.key})) {
      desk.context.record(fb::KeyRevokedT{.key = terms.key});
      desk.switchboard.review();
    }
    desk.recaller.open(terms);
  };
}

Answer name_recall(Desk& /*desk*/, const Order& order) { return {{{"recall", to_string(order.id)}}}; }

Effect lift_recall(Desk& desk, const Order& order) {
  const Id recall = order.message("id");
  if (known_recall(desk.context.state, recall).stage == fb::RecallStage::lifted) {
    throw Error(code::invalid_input(fmt::format("Recall {} has been lifted already.", raw(recall)),
                                    "See `sealbus recall list`."));
  }
  return [&desk, recall] { desk.recaller.lift(recall); };
}

Effect recover(Desk& desk, const Order& order) {
  if (desk.recaller.is_tagging()) {
    throw Error(code::invalid_input("A recall is still finding the agents that it reached.",
                                    "Try again once `sealbus recall list` shows it as applied."));
  }
  std::vector<std::string> agents;
  visit_exposed(desk.context, order,
                [&](std::string name, const fb::AgentT& /*row*/, const std::vector<Id>& /*recalls*/) {
                  agents.push_back(std::move(name));
                });
  return [&desk, agents] { desk.resets.ask(agents); };
}

Answer list_exposed(Desk& desk, const Order& order) {
  const auto progress = desk.resets.progress();
  auto agents = nlohmann::json::array();
  visit_exposed(desk.context, order,
                [&](const std::string& name, const fb::AgentT& row, const std::vector<Id>& recalls) {
                  const auto connected = progress.find(name);
                  const std::string_view away = row.reset_asked != 0 ? "offline" : "not_asked";
                  auto ids = nlohmann::json::array();
                  for (const Id recall : recalls) ids.push_back(to_string(recall));
                  agents.push_back({{"name", name},
                                    {"role", row.role},
                                    {"state", connected != progress.end() ? connected->second : away},
                                    {"recalls", std::move(ids)}});
                });
  return {{{"agents", std::move(agents)}}};
}

Effect begin_reset(Desk& desk, const Order& order) {
  desk.resets.check_may_begin(order.link);
  return [&desk, &link = order.link, id = order.id] { desk.resets.begin(link, id); };
}

Effect end_reset(Desk& desk, const Order& order) {
  desk.resets.check_has_begun(order.link);
  const auto failed = order.arguments.find("failed");
  return [&desk, &link = order.link, has_failed = failed != order.arguments.end() && *failed != false] {
    desk.resets.finish(link, has_failed);
  };
}

}  // namespace sealbus::core
