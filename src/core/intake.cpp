#include "core/intake.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/control.hpp"
#include "core/judge.hpp"
#include "core/keys/grants.hpp"
#include "core/quotas/denials.hpp"
#include "state/tallies.hpp"

namespace sealbus::core {
namespace {

std::optional<Denial> check_seal(const Link& link, const wire::Seal& seal) {
  if (seal.sender != link.agent || seal.key != link.key) {
    return code::wrong_sender(
        fmt::format("The connection belongs to {} with key {}, and the seal names another.", link.agent,
                    to_string(link.key)),
        "Sign under the name and key that you connect with.");
  }
  if (seal.stream != link.stream) {
    return code::unknown_stream(
        fmt::format("The connection has stream {}, not {}.", raw(link.stream), raw(seal.stream)),
        "Use the stream from the broker's Welcome.");
  }
  if (seal.first_counter > link.next_counter) {
    return code::counter_gap(
        fmt::format("The stream's next counter is {}, not {}.", link.next_counter, seal.first_counter),
        "Send trees in order, and after a reconnect again from the first without a receipt.");
  }
  return std::nullopt;
}

/// With the disk nearly full, work that is under way may finish and the operator may still act.
bool passes_full_disk(Context& context, const Link& link, const state::Submission& submission) {
  if (wire::Header(submission.headers[0]).type() == Type::control) {
    return has_grant(context, link, identity::grant::any) ||
           submission.headers.bytes() + submission.bodies.bytes() <= limits::order_bytes_on_full_disk;
  }
  for (std::size_t leaf = 0; leaf < submission.headers.size(); ++leaf) {
    const wire::Header header(submission.headers[leaf]);
    if (header.type() != Type::tool_result || call_awaiting(context, link.agent, header) == nullptr)
      return false;
  }
  return true;
}

state::Envelope envelope_at(const state::Submission& submission, std::size_t leaf, Id first) {
  return {first + leaf, submission.seal.sender, wire::Header(submission.headers[leaf]),
          wire::payload_of(submission.bodies[leaf])};
}

/// A result takes its caller's share of the disk, or one caller could have an executor shut out for all.
/// Returns the bytes that callers were charged.
std::size_t charge_callers(Context& context, const Link& link, const state::Submission& submission) {
  std::size_t charged = 0;
  std::set<Id> answered;
  for (std::size_t leaf = 0; leaf < submission.headers.size(); ++leaf) {
    const wire::Header header(submission.headers[leaf]);
    const auto* call =
        header.type() == Type::tool_result ? call_awaiting(context, link.agent, header) : nullptr;
    if (call == nullptr || !answered.insert(header.answered()).second) continue;
    context.disk.charge(call->caller, submission.bodies[leaf].size());
    charged += submission.bodies[leaf].size();
  }
  return charged;
}

/// A token, or a key that may have lapsed, gets nothing else into the log.
std::optional<Denial> check_errand(const Link& link, const state::Submission& submission) {
  if (link.errand.empty()) return std::nullopt;
  const wire::Header header(submission.headers[0]);
  if (header.type() == Type::control && header.subject() == link.errand &&
      submission.headers.bytes() + submission.bodies.bytes() <= limits::errand_bytes) {
    return std::nullopt;
  }
  return beyond_errand(link);
}

nlohmann::json read_order(Context& context, const Link& link, const state::Envelope& envelope) {
  const auto payload = envelope.payload;
  const bool for_operator = find_verb(envelope.header.subject()).for_operator;
  if (for_operator) require(check_grant(context, link, envelope.header.subject()));
  if (!for_operator && payload.size() > limits::order_bytes) {
    throw Error(code::too_large(fmt::format("A control message has at most {} bytes.", limits::order_bytes),
                                "Send less."));
  }
  auto arguments = nlohmann::json::parse(payload, nullptr, /*allow_exceptions=*/false);
  if (!arguments.is_object()) {
    throw Error(
        code::invalid_input("A control message's payload must be a JSON object.", "See docs/protocol.md."));
  }
  return arguments;
}

}  // namespace

Denial beyond_errand(const Link& link) {
  return code::no_role(fmt::format("This connection may only send the control message {}.", link.errand),
                       "Connect with an agent's key for anything else.");
}

Intake::Intake(Context& context, Switchboard& switchboard, Topics& topics, Dispatcher& dispatcher,
               Answers& answers, Recaller& recaller, Resets& resets, Denials& denials)
    : context_(context),
      answers_(answers),
      denials_(denials),
      desk_(std::make_unique<Desk>(Desk{context, switchboard, topics, dispatcher, recaller, resets})) {}

Intake::~Intake() = default;

std::optional<Denial> Intake::submit(Link& link, const fb::Batch& batch, std::span<const Digest> digests) {
  const state::Submission submission{wire::Seal::unpack(*batch.seal()), wire::Column(*batch.headers()),
                                     wire::Column(*batch.bodies()), digests};
  if (auto denial = check_seal(link, submission.seal)) return denial;
  if (auto denial = check_errand(link, submission)) return denial;
  const auto resent = find_resent(link, submission);
  if (!resent) return deny_again(link, submission) ? std::nullopt : std::optional(resent.denial());

  if (!*resent) {
    if (auto denial = check_disk(link, submission)) return denial;
    link.next_counter += digests.size();
  }
  if (wire::Header(submission.headers[0]).type() == Type::control) {
    obey(link, submission, *resent);
  } else {
    *resent ? acknowledge(link, **resent) : publish(link, submission);
  }
  return std::nullopt;
}

std::optional<Denial> Intake::check_disk(const Link& link, const state::Submission& submission) {
  const bool has_room = !disk_is_full && context_.disk.standing(link.agent) == DiskShares::Standing::within;
  if (has_room || passes_full_disk(context_, link, submission)) return std::nullopt;
  if (!disk_is_full) return context_.disk.denial(link.agent);
  return code::disk_full(
      fmt::format("The broker's disk has less than {} MiB free.", limits::free_disk_bytes / limits::mib),
      "Free some space there, then send again.");
}

Result<state::TreePtr> Intake::find_resent(const Link& link, const state::Submission& submission) {
  const auto counter = submission.seal.first_counter;
  if (counter == link.next_counter) return state::TreePtr();
  if (const auto id = context_.state.indexes.tree_at(link.stream, counter)) {
    auto tree = context_.state.log.tree(*id);
    if (std::ranges::equal(tree->digests(), submission.digests)) return tree;
  }
  return code::counter_reused(
      fmt::format("Counter {} of stream {} was used for other bytes.", counter, raw(link.stream)),
      "Resend a tree exactly as it was, and give new messages new counters.");
}

state::Rule Intake::rule_for(const Link& link) {
  return
      [this, &link, judge = std::make_shared<Judge>(context_, link.agent),
       waiting = std::optional<Waiting>()](const state::Envelope& envelope, state::Ruling& ruling) mutable {
        judge->rule(envelope, ruling);
        if (!envelope.header.is_call()) return;
        if (envelope.header.type() == Type::system_command) {
          if (!waiting) waiting = desk_->dispatcher.waiting_of(link.agent);
          if (auto denial = reserve_command(*link.account, *waiting, ruling.verdict))
            ruling.deny(std::move(*denial));
        }
        if (envelope.header.expects_reply() && ruling.verdict == state::Verdict::allowed &&
            !desk_->topics.has_listener(envelope.header.subject())) {
          ruling.deny(code::no_responders("Nobody is listening on that topic.",
                                          "Start a subscriber, then ask again."));
        }
      };
}

std::vector<state::Ruling> Intake::deny_all(const Link& link, const state::Submission& submission) {
  const auto rule = rule_for(link);
  std::vector<state::Ruling> rulings;
  while (rulings.size() < submission.digests.size()) {
    const auto envelope = envelope_at(submission, rulings.size(), context_.state.log.next());
    rule(envelope, rulings.emplace_back());
    if (rulings.back().verdict != state::Verdict::denied) return {};
  }
  return rulings;
}

void Intake::publish(Link& link, const state::Submission& submission) {
  if (denials_.is_past_quota(link)) {
    const auto rulings = deny_all(link, submission);
    if (!rulings.empty() && denials_.count(link, submission, rulings))
      return acknowledge_counted(link, submission, rulings);
  }
  acknowledge(link, *store(link, submission, rule_for(link)));
}

state::TreePtr Intake::store(const Link& link, const state::Submission& submission, const state::Rule& rule) {
  const auto on_request = context_.disk.is_short() ? charge_callers(context_, link, submission) : 0;
  auto tree = context_.publish(submission, rule);
  context_.disk.charge(link.agent, tree->bytes() + submission.bodies.bytes() - on_request);
  denials_.note_stored(link, *tree, submission.headers.bytes() + submission.bodies.bytes());
  return tree;
}

bool Intake::deny_again(Link& link, const state::Submission& submission) {
  const auto first = submission.seal.first_counter;
  const auto counted = state::counted_up_to(context_.state.storage, link.stream, first);
  if (!counted || counted->end < first + submission.digests.size()) return false;
  // The bytes were not kept, so these may be others. Judging them would answer questions off the record.
  state::Ruling ruling;
  ruling.deny({counted->code, "The message was denied when it first arrived.",
               "Send it as a new message to see why, or whether it passes now."});
  const std::vector rulings(submission.digests.size(), ruling);
  acknowledge_counted(link, submission, rulings);
  return true;
}

void Intake::obey(Link& link, const state::Submission& submission, state::TreePtr resent) {
  const auto envelope = envelope_at(submission, 0, resent ? resent->id() : context_.state.log.next());
  const Verb& verb = find_verb(envelope.header.subject());
  state::Ruling ruling;
  if (resent) {
    ruling = resent->ruling(0);
  } else {
    Judge(context_, link.agent).rule(envelope, ruling);
  }

  Effect effect;
  Answer answer;
  try {
    if (ruling.verdict == state::Verdict::allowed) {
      const Order order{link, envelope.id, envelope.header, read_order(context_, link, envelope)};
      if (verb.change != nullptr && !resent) effect = verb.change(*desk_, order);
      if (verb.ask != nullptr) answer = verb.ask(*desk_, order);
    }
  } catch (const Error& error) {
    if (code::storage_failed == error.code()) throw;
    ruling.deny(error.denial());
  }

  if (!resent && ruling.verdict == state::Verdict::denied && denials_.is_past_quota(link) &&
      denials_.count(link, submission, {&ruling, 1})) {
    return acknowledge_counted(link, submission, {&ruling, 1});
  }
  const auto as_decided = [&](const state::Envelope& /*order*/, state::Ruling& decided) { decided = ruling; };
  const auto tree = resent ? std::move(resent) : store(link, submission, as_decided);
  acknowledge(link, *tree);
  if (tree->ruling(0).verdict != state::Verdict::allowed) return;
  if (verb.change == nullptr && verb.ask == nullptr) {
    reports.push_back({link.id, link.key, envelope.id, std::string(envelope.header.subject()),
                       std::string(envelope.payload)});
    return;
  }
  wire::Builder builder;
  const auto goods = answer.cargo ? answer.cargo->hand_over(builder, link) : 0;
  context_.send(link.id, builder,
                fb::CreateAnswer(builder, raw(envelope.id), builder.CreateString(answer.json.dump()), goods,
                                 wire::pack(builder, ruling.why)));
  if (effect) effect();
}

void Intake::acknowledge_counted(const Link& link, const state::Submission& submission,
                                 std::span<const state::Ruling> rulings) {
  std::vector<state::Ruling> distinct;
  std::vector<std::uint16_t> ruling_of;
  ruling_of.reserve(rulings.size());
  for (const auto& ruling : rulings) {
    if (distinct.empty() || distinct.back() != ruling) distinct.push_back(ruling);
    ruling_of.push_back(distinct.size() - 1);
  }
  send_receipts(link, submission.seal.first_counter, Id::none, distinct, ruling_of);
}

void Intake::send_receipts(const Link& link, std::uint64_t first_counter, Id first_id,
                           std::span<const state::Ruling> rulings, std::span<const std::uint16_t> ruling_of) {
  wire::Builder builder;
  std::vector<wire::Offset<fb::Stamp>> stamps;
  stamps.reserve(rulings.size());
  for (const auto& ruling : rulings) {
    stamps.push_back(fb::CreateStamp(builder, wire::pack(builder, ruling.all_tags().names()), 0,
                                     wire::pack(builder, ruling.carried.without(ruling.taint).names()),
                                     ruling.verdict, wire::pack(builder, ruling.why), raw(ruling.joined)));
  }
  context_.send(link.id, builder,
                fb::CreateReceipts(builder, first_counter, raw(first_id), builder.CreateVector(stamps),
                                   builder.CreateVector(ruling_of.data(), ruling_of.size()),
                                   state::is_quarantined(context_.state, link.agent)));
}

void Intake::acknowledge(Link& link, const state::Tree& tree) {
  send_receipts(link, tree.seal().first_counter, tree.id(), tree.rulings(), tree.ruling_of());
  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const auto& ruling = tree.ruling(leaf);
    if (!tree.header(leaf).is_call() || ruling.verdict == state::Verdict::denied) continue;
    answers_.await(link, ruling.joined != Id::none ? ruling.joined : tree.id() + leaf);
  }
}

}  // namespace sealbus::core
