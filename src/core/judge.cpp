#include "core/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/commands.hpp"
#include "core/quotas/checks.hpp"
#include "core/recall/blocking.hpp"
#include "core/screening.hpp"
#include "policy/permissions.hpp"
#include "state/exposure.hpp"

namespace sealbus::core {
namespace {

using state::Cause;
using state::Envelope;
using state::Ruling;

void add_tag(Ruling& ruling, const std::string& tag, Cause cause, Id message = Id::none) {
  ruling.taint.add(tag);
  const auto explains = [&](const state::Origin& origin) {
    return origin.cause == cause && origin.tag == tag;
  };
  if (std::ranges::none_of(ruling.origins, explains)) ruling.origins.push_back({tag, cause, message});
}

fb::Memory stored(policy::Memory memory) {
  switch (memory) {
    case policy::Memory::session:
      return fb::Memory::session;
    case policy::Memory::message:
      return fb::Memory::message;
    default:
      return fb::Memory::agent;
  }
}

Denial in_other_session(Id expected) {
  return code::unknown_session(
      expected == Id::none ? "The message that this answers has no session."
                           : fmt::format("The message that this answers is in session {}.", raw(expected)),
      "A reply inherits its session: do not name another.");
}

}  // namespace

Denial lacks_role(std::string_view agent) {
  if (agent == operator_name) {
    return code::no_role("The operator's key administers the bus and cannot act as an agent.",
                         "Add an agent with `sealbus agent add`, and use its key.");
  }
  return code::no_role(fmt::format("{} has no role in the current policy.", agent),
                       "Restore its role in sealbus.toml, or remove the agent and add it with another.");
}

Denial unknown_message(std::string_view agent, Id id) {
  return code::unknown_parent(
      fmt::format("{} neither sent nor was handed a message {}.", agent, raw(id)),
      "Name only messages that you sent or received, with their own digests, and that "
      "retention has not trimmed.");
}

const fb::CallT* call_awaiting(Court& court, std::string_view sender, const wire::Header& result) {
  const auto* call = court.state.views.calls.find(result.answered());
  const bool awaits = call != nullptr && call->dispatch && call->dispatch->executor == sender &&
                      !call->has_result && call->tool == result.subject();
  return awaits ? call : nullptr;
}

Judge::Judge(Court& court, std::string_view sender)
    : court_(court),
      role_(court.role_of(sender)),
      is_narrowed_(role_ != nullptr && narrows_messages(role_->limits)) {}

void Judge::rule(const Envelope& envelope, Ruling& ruling) {
  auto denial = inherit(envelope, ruling);
  if (envelope.header.type() == Type::control) {
    // The broker reads it, not an agent, so it neither has taint nor adds to its sender's.
    ruling.reset();
  } else if (role_ == nullptr) {
    if (!denial) denial = lacks_role(envelope.sender);
  } else {
    auto own = add_own_taint(envelope, ruling);
    if (!denial) denial = own ? std::move(own) : verdict(envelope, ruling);
  }
  if (denial) ruling.deny(std::move(*denial));
}

state::TreePtr Judge::tree_of(const fb::Binding& binding) {
  const Id id{binding.id()};
  const auto* known = trees_.find(state::entry_of(id));
  auto tree = known != nullptr ? *known : court_.state.log.tree(id);
  if (tree && known == nullptr) {
    bytes_read_ += tree->bytes();
    trees_.insert(tree->id(), tree, tree->bytes());
  }
  return tree && state::leaf_of(id) < tree->size() ? tree : nullptr;
}

std::optional<Denial> Judge::check_reading() const {
  if (bytes_read_ <= limits::judged_bytes) return std::nullopt;
  return code::limit_reached(
      fmt::format(
          "The messages signed with this one name parents and attachments that take over {} MiB to read.",
          limits::judged_bytes / limits::mib),
      "Send it again, with fewer such messages under way at once.");
}

std::optional<Denial> Judge::inherit(const Envelope& envelope, Ruling& ruling) {
  for (const auto bindings : {envelope.header.parents(), envelope.header.attachments()}) {
    for (const auto& binding : bindings) {
      if (auto denial = check_reading()) return denial;
      const state::Logged parent{tree_of(binding), state::leaf_of(Id{binding.id()})};
      const auto access = parent.tree && parent.digest() == wire::digest_of(binding.digest())
                              ? court_.state.access(envelope.sender, parent)
                              : state::Access::none;
      if (access == state::Access::none) return unknown_message(envelope.sender, Id{binding.id()});
      // What an agent's own message only carried, it has still not read.
      const bool has_read = access == state::Access::full;
      const bool has_read_carried = has_read && parent.sender() != envelope.sender;
      (has_read ? ruling.taint : ruling.carried).add_all(parent.ruling().taint);
      (has_read_carried ? ruling.taint : ruling.carried).add_all(parent.ruling().carried);
    }
  }
  return std::nullopt;
}

std::optional<Denial> Judge::add_own_taint(const Envelope& envelope, Ruling& ruling) {
  const auto& header = envelope.header;
  std::optional<Denial> denial;
  if (header.session() != Id::none) {
    denial = court_.sessions.check_member(envelope.sender, header.session());
    if (!denial) ruling.session = header.session();
  }
  ruling.memory = stored(role_->memory);
  state::visit_exposure(
      court_.state, envelope.sender, ruling.memory, ruling.session,
      [&](const fb::MarkT& mark) { add_tag(ruling, mark.tag, Cause::exposure, Id{mark.message}); });
  for (const auto& tag : role_->taints) add_tag(ruling, tag, Cause::role);
  if (!header.source().empty()) {
    ruling.taint.add(external_tag);
    // A result's sources are known once it has been matched to its command.
    auto blocked = header.type() != Type::tool_result ? check_source(court_, envelope, ruling) : std::nullopt;
    if (!denial) denial = std::move(blocked);
  }

  // Readers of a reference see its tags, so a sender must not be able to invent their text.
  for (std::size_t index = 0; index < header.tag_count(); ++index) {
    const auto tag = header.tag(index);
    if (court_.policy->tags.contains(tag)) {
      ruling.taint.add(tag);
    } else if (!denial) {
      denial = code::unknown_tag(fmt::format("The policy does not use the tag \"{}\".", tag),
                                 fmt::format("Declare one of {}, or use the new tag in the policy first.",
                                             fmt::join(court_.policy->tags, ", ")));
    }
  }
  return denial;
}

std::optional<Denial> Judge::verdict(const Envelope& envelope, Ruling& ruling) {
  if (auto denial = check_form(envelope, ruling)) return denial;
  switch (envelope.header.type()) {
    case Type::tool_result:
      return rule_on_result(envelope, ruling);
    case Type::system_command:
      return rule_on_command(court_, *role_, envelope, ruling);
    default:
      if (auto denial = policy::check_type(*role_, envelope.header.type())) return denial;
      return envelope.header.is_reply() ? rule_on_reply(envelope, ruling) : rule_on_topic(envelope, ruling);
  }
}

std::optional<Denial> Judge::check_form(const Envelope& envelope, const Ruling& ruling) {
  const auto& header = envelope.header;
  if (header.type() == Type::notice) {
    return code::type_not_granted("Only the broker sends notices.",
                                  "Send a user_request or an agent_result.");
  }
  if (is_narrowed_) {
    if (auto denial = check_message(role_->limits, envelope)) return denial;
  }
  if (role_->memory == policy::Memory::message && header.parents().empty() &&
      (!role_->subscribe.empty() || !role_->executes.empty() ||
       court_.state.views.agents.find(envelope.sender)->has_received)) {
    return code::parent_required(
        fmt::format("Role {} receives messages and keeps no exposure, so it must name a parent.",
                    role_->name),
        "Name the message that this one comes from, or give the role a longer memory.",
        fmt::format("roles.{}.memory", role_->name));
  }
  // A command that ran has a result, even if its session ended meanwhile.
  if (header.type() != Type::tool_result) {
    if (auto denial = court_.sessions.check_open(ruling.session, court_.now)) return denial;
  }
  if (header.is_call() && identity::has_passed(header.deadline(), court_.now)) {
    return code::deadline_passed("The deadline had passed when the message reached the broker.",
                                 "Allow a longer timeout, and check that both clocks are right.");
  }
  return check_attachments(header);
}

std::optional<Denial> Judge::check_attachments(const wire::Header& header) {
  std::size_t bytes = 0;
  for (const auto& binding : header.attachments()) {
    if (std::ranges::count(header.attachments(), binding.id(), &fb::Binding::id) > 1) {
      return code::bad_reference(fmt::format("Message {} is attached more than once.", binding.id()),
                                 "Attach each message once.");
    }
    const auto tree = tree_of(binding);
    const auto leaf = state::leaf_of(Id{binding.id()});
    // A command travels only to its executor, once allowed: as an attachment even a held one would get out.
    const Type type = tree->header(leaf).type();
    if (tree->ruling(leaf).verdict == state::Verdict::denied || type == Type::control ||
        type == Type::system_command || court_.state.is_revoked(tree->seal().key)) {
      return code::bad_reference(
          fmt::format("Message {} was denied, is a command or a control message, or has a revoked key.",
                      binding.id()),
          "Attach only messages that could be delivered.");
    }
    // Its tags must be final, since they become this message's.
    if (auto denial = check_screened(court_, *tree, leaf)) return denial;
    if (court_.state.log.horizon.is_erased(Id{binding.id()})) {
      return code::bad_reference(
          fmt::format("The payload of message {} has expired or been erased.", binding.id()),
          "Name it as a parent instead.");
    }
    // The gate reads a command's attachments.
    if (header.type() == Type::system_command) bytes_read_ += tree->body_bytes();
    if (auto denial = check_reading()) return denial;
    bytes += tree->payload_sizes()[leaf];
    if (bytes > limits::attached_bytes) {
      return code::too_large(
          fmt::format("The attachments add up to more than {} MiB.", limits::attached_bytes / limits::mib),
          "Spread them over several messages.");
    }
  }
  return std::nullopt;
}

std::optional<Denial> Judge::rule_on_topic(const Envelope& envelope, Ruling& ruling) {
  const auto topic = envelope.header.subject();
  if (auto denial = policy::check_publish(*role_, topic)) return denial;
  return policy::declassifies(*role_, topic) ? declassify(envelope, ruling) : std::nullopt;
}

std::optional<Denial> Judge::declassify(const Envelope& envelope, Ruling& ruling) {
  const auto& header = envelope.header;
  if (!header.source().empty() || !header.traceparent().empty() || header.deadline() != identity::never) {
    return code::not_closed(
        "A declassified message has no source, traceparent or deadline: they are free text.",
        "Publish it without them.", fmt::format("roles.{}.declassify", role_->name));
  }
  if (auto denial = policy::check_closed(*role_, envelope.payload)) return denial;

  auto kept = ruling.taint.without(role_->declassify.value().tags);
  ruling.shed = ruling.taint.without(kept);
  ruling.taint = std::move(kept);
  for (const auto& binding : header.attachments()) {
    const Id id{binding.id()};
    ruling.carried.add_all(court_.state.log.at(id).ruling().all_tags().without(ruling.taint));
  }
  return std::nullopt;
}

std::optional<Denial> Judge::rule_on_reply(const Envelope& envelope, const Ruling& ruling) {
  const auto* call = court_.state.views.calls.find(envelope.header.answered());
  if (call == nullptr || !call->tool.empty()) {
    return code::not_a_request(
        fmt::format("Message {} did not ask for a reply.", raw(envelope.header.answered())),
        "Publish on a topic, with that message as a parent.");
  }
  if (Id{call->session} != ruling.session) return in_other_session(Id{call->session});
  return std::nullopt;
}

std::optional<Denial> Judge::rule_on_result(const Envelope& envelope, Ruling& ruling) {
  const Id command = envelope.header.answered();
  const auto* call = call_awaiting(court_, envelope.sender, envelope.header);
  if (call == nullptr) {
    return code::not_executor(fmt::format("Message {} is not a command that awaits its result from {}.",
                                          raw(command), envelope.sender),
                              "Only the executor that was handed a command sends its tool_result, once.");
  }
  if (Id{call->session} != ruling.session) return in_other_session(Id{call->session});

  // An executor that is also the caller has read what its own command carried.
  ruling.taint.add_all(court_.state.log.at(command).ruling().carried);
  const auto& terms = *call->dispatch;
  for (const auto& tag : terms.taints) add_tag(ruling, tag, Cause::tool);
  if (!terms.store.empty()) {
    state::visit_store(court_.state, terms.store, terms.store_key, [&](const fb::MarkT& mark) {
      add_tag(ruling, mark.tag, Cause::store, Id{mark.message});
    });
  }
  ruling.source = terms.source;
  if (!ruling.source.empty()) add_tag(ruling, std::string(external_tag), Cause::tool);
  return check_source(court_, envelope, ruling);
}

}  // namespace sealbus::core
