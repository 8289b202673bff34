#include <fmt/format.h>

#include <algorithm>

#include "core/control.hpp"
#include "core/epochs.hpp"
#include "policy/load.hpp"

namespace sealbus::core {

Effect reload_policy(Desk& desk, const Order& order) {
  auto text = order.text("text");
  auto loaded = policy::load_policy(text, "sealbus.toml").or_throw();
  return [&desk, text = std::move(text), loaded = std::move(loaded)] {
    desk.context.record(fb::PolicyLoadedT{.text = text});
    desk.context.policy = loaded;
    desk.switchboard.review();
    desk.topics.follow_policy();
  };
}

Effect retry_dead_letter(Desk& desk, const Order& order) {
  const Id message = order.message("id");
  auto& views = desk.context.state.views;
  std::vector<Id> queues;
  views.dead_letters.scan(
      [&](std::string_view key, const fb::DeadLetterT& /*letter*/) { queues.push_back(state::last_id(key)); },
      message);
  if (queues.empty()) {
    throw Error(code::not_found(fmt::format("Message {} is not a dead letter.", raw(message)),
                                "See `sealbus dead-letters list`."));
  }
  if (desk.context.state.log.horizon.is_erased(message)) {
    throw Error(
        code::erased(fmt::format("The payload of message {} has expired or been erased.", raw(message)),
                     "Have its sender publish it again."));
  }
  std::erase_if(queues, [&](Id queue) { return views.queues.find(queue) == nullptr; });
  if (queues.empty()) {
    throw Error(
        code::not_found(fmt::format("The subscription that gave up on message {} has ended.", raw(message)),
                        fmt::format("Read it with `sealbus sub --from {}`.", raw(message))));
  }
  return [&desk, message, queues] {
    for (const Id queue : queues)
      desk.context.record(fb::RevivedT{.queue = raw(queue), .message = raw(message)});
    desk.topics.review();
  };
}

Effect clear_store(Desk& desk, const Order& order) {
  const auto store = order.name("store");
  if (std::ranges::none_of(desk.context.policy->tools,
                           [&](const auto& tool) { return tool.second.store == store; })) {
    throw Error(
        code::not_found(fmt::format("No tool has the store {}.", store), "See `sealbus store show`."));
  }
  return [&desk, store] { desk.context.record(fb::StoreClearedT{.store = store}); };
}

Answer status(Desk& desk, const Order& order) {
  auto& context = desk.context;
  std::size_t agents = 0;
  context.state.views.agents.scan(
      [&](std::string_view /*name*/, const fb::AgentT& agent) { agents += agent.role.empty() ? 0 : 1; });

  std::set<std::string> observing;
  for (const auto& [name, role] : context.policy->roles) {
    if (role.observe) observing.insert(name);
  }
  std::size_t subscriptions = 0;
  std::map<std::string, std::size_t> executors;
  for (const auto& [id, feed] : desk.switchboard.feeds()) {
    if (feed.link != nullptr) ++(feed.tool.empty() ? subscriptions : executors[feed.tool]);
  }
  const auto held = desk.dispatcher.held().size();
  auto answer = containment_status(desk);
  if (!context.cluster_status.empty()) answer["cluster"] = nlohmann::json::parse(context.cluster_status);
  answer.update({{"bus", identity::to_hex(context.broker.bus.id)},
                 {"last_id", to_string(order.id)},
                 {"policy", std::to_string(context.state.views.policy.find()->id)},
                 {"epoch", state::epoch_of(context.state).number},
                 {"paused", pause_warning(context.state)},
                 {"agents", agents},
                 {"connections", desk.switchboard.links().size() - 1},
                 {"subscriptions", subscriptions},
                 {"executors", executors},
                 {"held", held},
                 {"queued", desk.dispatcher.waiting() - held},
                 {"observing", observing}});
  return {std::move(answer)};
}

}  // namespace sealbus::core
