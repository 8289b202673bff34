#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "base/paths.hpp"
#include "core/backlog.hpp"
#include "core/control.hpp"
#include "core/retention.hpp"

namespace sealbus::core {
namespace {

state::Logged message_to_erase(Context& context, const Order& order) {
  const Id id = order.message("id");
  auto message = context.state.log.message(id);
  if (!message) {
    throw Error(code::not_found(fmt::format("No message has the id {}.", raw(id)),
                                "Give an id from a receipt, a message or a trace on this bus."));
  }
  if (context.state.log.horizon.is_trimmed(id)) throw Error(state::trimmed(id));
  return std::move(*message);
}

void require_unused(Context& context, const state::Logged& message) {
  const Id id = message.id();
  auto& views = context.state.views;
  if (views.open_calls.find(id) != nullptr) {
    throw Error(code::still_needed(
        fmt::format("Command {} is still {}.", raw(id), fb::EnumNameStage(views.calls.find(id)->stage)),
        "Reject it, or wait for its result or its deadline, then erase it."));
  }
  if (views.sessions.find(id) != nullptr && !context.sessions.check_open(id, context.now)) {
    throw Error(
        code::still_needed(fmt::format("Message {} holds the scope of an open session.", raw(id)),
                           fmt::format("Run `sealbus session close {} --as operator` first.", raw(id))));
  }
  if (message.sender() == operator_name && message.header().subject() == "erase") {
    throw Error(
        code::still_needed(fmt::format("Message {} is the order that makes an erasure lawful.", raw(id)),
                           "It holds only an id."));
  }
}

/// The commands whose source or store key is this message's text, which they passed by reference.
std::vector<std::uint64_t> commands_quoting(state::State& state, const state::Logged& message) {
  const auto bodies = state.log.bodies(*message.tree);
  const auto text = bodies.payload(message.leaf);
  const auto path = path_fault(text).empty() ? normalise_path(text) : std::string(text);
  const auto is_it = [&](const fb::Binding& binding) { return Id{binding.id()} == message.id(); };
  // Once the payload has expired there is no telling, so then they all count.
  const bool is_unknown = state.log.horizon.is_erased(message.id());

  std::vector<std::uint64_t> commands;
  for (const auto& edge : state.indexes.edges_from(message.tree->id())) {
    const auto* call = edge.parent == message.id() ? state.views.calls.find(edge.child) : nullptr;
    if (call == nullptr || !call->dispatch) continue;
    const auto& terms = *call->dispatch;
    const auto command = state.log.at(edge.child);
    if (std::ranges::any_of(command.header().attachments(), is_it) &&
        (is_unknown || terms.source == text || terms.store_key == text || terms.store_key == path)) {
      commands.push_back(raw(edge.child));
    }
  }
  return commands;
}

Backlog::Owed owed(Backlog& backlog, const state::Logged& message) {
  Backlog::Owed owed;
  for (const auto& [queue, runs] : backlog.owed(*message.tree)) {
    if (wire::contains(runs, message.id())) wire::append(owed[queue], message.id());
  }
  return owed;
}

}  // namespace

Answer checkpoint(Desk& desk, const Order& /*order*/) {
  auto& context = desk.context;
  const auto& signed_head = context.state.chain.sign(context.now);
  return {{{"bus", identity::to_hex(context.broker.bus.id)},
           {"entry", to_string(signed_head.entry)},
           {"time_ms", raw(signed_head.time)},
           {"link", identity::to_hex(signed_head.link)},
           {"key", to_string(signed_head.key)},
           {"signature", identity::to_hex(signed_head.signature)}}};
}

Effect erase(Desk& desk, const Order& order) {
  auto& context = desk.context;
  const auto message = message_to_erase(context, order);
  require_unused(context, message);
  Backlog backlog(context);
  const fb::ErasedT erased{.message = raw(message.id()),
                           .commands = commands_quoting(context.state, message)};
  return [&context, erased, lapsed = owed(backlog, message)] {
    // A verifier looks for the order in the entry before this one.
    context.record(erased);
    record_lapses(context, lapsed);
    context.state.chain.sign(context.now);
  };
}

Answer foresee_erasure(Desk& desk, const Order& order) {
  const auto message = message_to_erase(desk.context, order);
  Backlog backlog(desk.context);
  auto lapsed = nlohmann::json::array();
  for (const auto& [queue, runs] : owed(backlog, message)) lapsed.push_back(backlog.name_of(queue));

  const auto has_read = [&](const fb::Share& share) {
    return !share.withheld() && share.first() <= message.leaf && message.leaf < share.end();
  };
  auto readers = nlohmann::json::array();
  desk.context.state.views.shares.scan(
      [&](std::string_view key, const fb::SharesT& row) {
        if (std::ranges::any_of(row.shares, has_read)) readers.push_back(state::name_at(key, 1 + sizeof(Id)));
      },
      message.tree->id());
  return {{{"lapsed", std::move(lapsed)}, {"read_by", std::move(readers)}}};
}

Answer show_retention(Desk& desk, const Order& /*order*/) {
  auto& context = desk.context;
  auto& log = context.state.log;
  const auto weight = retained_weight(context.state);
  nlohmann::json shown{{"configured", context.policy->retention.is_set()},
                       {"first_entry", to_string(log.horizon.first_entry())},
                       {"first_payload", to_string(log.horizon.first_payload())},
                       {"lineage_bytes", weight.lineage},
                       {"payload_bytes", weight.payloads},
                       {"lapsed", log.horizon.row().lapsed},
                       {"erasing", context.state.storage.is_purging()}};
  if (!context.retention_waits_for.empty()) shown["waits_for"] = context.retention_waits_for;
  return {std::move(shown)};
}

}  // namespace sealbus::core
