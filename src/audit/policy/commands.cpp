#include "audit/policy/commands.hpp"

#include <algorithm>

#include "arguments/references.hpp"
#include "state/recalls.hpp"

namespace sealbus::audit {
namespace {

void visit_command(Archive& archive, const policy::Role& role, const state::Logged& message,
                   const std::function<void(const PastCommand&)>& visit) {
  auto& log = archive.state.log;
  const auto header = message.header();
  const auto& ruling = message.ruling();
  if (header.type() != Type::system_command || !role.tools.contains(header.subject()) ||
      ruling.verdict == state::Verdict::denied || ruling.verdict == state::Verdict::joined ||
      state::recall_behind(ruling) != Id::none) {
    return;
  }
  std::vector<state::Bodies> kept_alive;
  const auto payload_of = [&](const state::Logged& one) {
    return kept_alive.emplace_back(log.bodies(*one.tree)).payload(one.leaf);
  };
  std::vector<policy::Attachment> attachments;
  for (const auto& binding : header.attachments()) {
    const auto attached = log.message(Id{binding.id()}).value();
    if (log.horizon.is_erased(attached.id())) return;
    attachments.push_back(
        {attached.id(), payload_of(attached), policy::common(attached.ruling().all_tags(), ruling.carried)});
  }
  const auto text_of = [&](Id id) {
    const auto found = std::ranges::find(attachments, id, &policy::Attachment::id);
    return found != attachments.end() ? std::optional(found->text) : std::nullopt;
  };
  const auto payload = payload_of(message);
  auto document = arguments::Document::read(payload);
  if (!document || bind_references(*document, text_of)) return;
  visit({role, *archive.policy.tool(header.subject()), message, payload, *document, attachments});
}

}  // namespace

policy::Decision PastCommand::decide(const policy::Policy& other) const {
  const auto& ruling = message.ruling();
  return policy::decide(
      other, {*other.role(role.name), tool.name, payload, ruling.taint, ruling.carried, attachments});
}

void visit_commands(Archive& archive, const std::function<bool(const policy::Role&)>& wanted,
                    const std::function<void(const PastCommand&)>& visit) {
  archive.state.views.agents.scan([&](std::string_view key, const fb::AgentT& agent) {
    const auto* role = archive.policy.role(agent.role);
    if (role == nullptr || !wanted(*role)) return;
    archive.state.indexes.sent_since(state::name_at(key, 1), Id::none, [&](const state::Sent& sent) {
      archive.check_stop();
      const auto tree = archive.state.log.tree(sent.tree);
      for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf)
        visit_command(archive, *role, {tree, leaf}, visit);
      return true;
    });
  });
}

}  // namespace sealbus::audit
