// What must hold for a command, from its ruling to its dispatch.
#include "simulation/model/model.hpp"

namespace sealbus::simulation::model {

bool Model::is_open(Number session) const {
  if (session == 0) return true;
  const auto& known = sessions_.at(session);
  return !known.is_closed && now_ < known.expires && is_open(known.parent);
}

Gate Model::judge(const Message& message) {
  const auto& caller = agents_[message.sender];
  const auto& tool = message.header.subject;
  if (caller.is_quarantined || std::ranges::any_of(tags_of(message), is_recall) ||
      !is_open(message.session) || (message.session == 0 && role_of(message.sender)["memory"] == "session")) {
    return Gate::shut;
  }
  for (auto id = message.session; id != 0; id = sessions_[id].parent) {
    const auto tools = sessions_[id].scope["tools"];
    if (tools && !tools[tool]) return Gate::shut;
  }

  Command command{tool, nlohmann::json::parse(message.payload, nullptr, false), live(message.own)};
  for (const auto& binding : message.header.attachments) {
    const auto& attached = messages_.at(binding.id());
    if (keys_.at(attached.key).is_revoked || agents_[attached.sender].is_quarantined) return Gate::shut;
    auto tags = tags_of(attached);
    std::erase_if(tags, is_recall);
    const nlohmann::json reference{{"$ref", std::to_string(attached.id)}};
    for (const auto& argument : command.arguments.items()) {
      if (argument.value() != reference) continue;
      argument.value() = attached.payload;
      command.carried[argument.key()] = std::exchange(tags, {});
    }
    add(command.tags, tags);
  }
  return rules_.judge(caller.role, command);
}

void Model::admit_command(const Message& command) {
  require(Promise::granted, judge(command) != Gate::shut, "the policy does not allow command {}", command.id);
  for (auto id = command.session; id != 0; id = sessions_[id].parent) {
    require(Promise::granted, sessions_[id].commands_left-- > 0, "command {} is past its budget", command.id);
  }
}

void Model::approve(const fb::Approved& approved) {
  auto& command = messages_.at(approved.command());
  const bool is_signed = order_ != nullptr && order_->header.subject == "approve" &&
                         order_->header.parents.at(0).id() == command.id;
  if (!require(Promise::allowed_only, is_signed, "nobody signed the approval of {}", command.id)) return;
  require(Promise::allowed_only,
          command.approver.empty() && order_->sender != command.sender &&
              lists(role_of(order_->sender)["approves"], command.header.subject),
          "{} may not approve command {}", order_->sender, command.id);
  command.approver = order_->sender;
  command.approver_key = order_->key;
}

void Model::dispatch(const fb::Dispatched& dispatched) {
  auto& command = messages_.at(dispatched.command());
  const auto& name = command.header.subject;
  const auto tool = rules_.tool(name);
  command.executor = text_of(dispatched.executor());

  const Gate gate = command.may_run() ? judge(command) : Gate::shut;
  const bool is_approved = !command.approver.empty() && !keys_.at(command.approver_key).is_revoked &&
                           !agents_[command.approver].is_quarantined &&
                           lists(role_of(command.approver)["approves"], name);
  require(Promise::allowed_only, gate == Gate::open || (gate == Gate::asks && is_approved),
          "command {} was dispatched although the policy does not let it run", command.id);
  require(Promise::allowed_only,
          lists(role_of(command.executor)["executes"], name) && !agents_[command.executor].is_quarantined,
          "{} may not execute command {}", command.executor, command.id);
  if (gate == Gate::asks) count("ran on approval");
  if (!command.header.attachments.empty() && !command.carried.empty()) count("ran with a reference");

  require(Promise::at_most_once, !command.is_answered, "command {} was dispatched after its end", command.id);
  if (++command.dispatches > 1) {
    count("ran again");
    require(Promise::at_most_once, tool["idempotent"].value_or(false),
            "command {} was dispatched again, and {} is not idempotent", command.id, name);
  }
  if (const auto& key = command.header.idempotency_key; !key.empty()) {
    const auto first = keyed_runs_.try_emplace({command.sender, name, key}, command.id).first->second;
    require(Promise::at_most_once, first == command.id, "commands {} and {} ran under one key", first,
            command.id);
  }

  command.result_tags = tool["taints"] ? names_in(tool["taints"]) : Tags{"external"};
  if (tool["source_arg"]) command.result_tags.insert("external");
  if (!tool["store"]) return;
  const auto path = nlohmann::json::parse(command.payload).at(tool["store_key"].value_or(""));
  command.store = tool["store"].value_or("");
  command.store_key = path.dump();
  add(stores_[command.store][command.store_key], tags_of(command));
}

}  // namespace sealbus::simulation::model
