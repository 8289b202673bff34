#include "core/intake.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.hpp"
#include "core/control.hpp"
#include "core/judge.hpp"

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
    return link.agent == operator_name ||
           submission.headers.bytes() + submission.bodies.bytes() <= limits::order_bytes_on_full_disk;
  }
  for (std::size_t leaf = 0; leaf < submission.headers.size(); ++leaf) {
    const wire::Header header(submission.headers[leaf]);
    if (header.type() != Type::tool_result || call_awaiting(context, link.agent, header) == nullptr)
      return false;
  }
  return true;
}

nlohmann::json read_order(const Link& link, const Verb& verb, std::string_view payload) {
  const bool is_operator = link.agent == operator_name;
  if (verb.for_operator && !is_operator) {
    throw Error(
        code::operator_only("Only the operator may ask that of the broker.", "Use the operator's key."));
  }
  if (!is_operator && payload.size() > limits::order_bytes) {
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

Intake::Intake(Context& context, Switchboard& switchboard, Topics& topics, Dispatcher& dispatcher,
               Answers& answers, Recaller& recaller, Resets& resets)
    : context_(context),
      answers_(answers),
      desk_(std::make_unique<Desk>(Desk{context, switchboard, topics, dispatcher, recaller, resets})) {}

Intake::~Intake() = default;

std::optional<Denial> Intake::submit(Link& link, const fb::Batch& batch, std::span<const Digest> digests) {
  const state::Submission submission{wire::Seal::unpack(*batch.seal()), wire::Column(*batch.headers()),
                                     wire::Column(*batch.bodies()), digests};
  if (auto denial = check_seal(link, submission.seal)) return denial;
  const auto resent = find_resent(link, submission);
  if (!resent) return resent.denial();

  if (disk_is_full && !*resent && !passes_full_disk(context_, link, submission)) {
    return code::disk_full(
        fmt::format("The broker's disk has less than {} MiB free.", limits::free_disk_bytes / limits::mib),
        "Free some space there, then send again.");
  }
  if (!*resent) link.next_counter += digests.size();
  if (wire::Header(submission.headers[0]).type() == Type::control) {
    obey(link, submission, *resent);
  } else {
    acknowledge(link, *(*resent ? *resent : publish(link, submission)));
  }
  return std::nullopt;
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

state::TreePtr Intake::publish(const Link& link, const state::Submission& submission) {
  Judge judge(context_, link.agent);
  return context_.publish(submission, [&](const state::Envelope& envelope, state::Ruling& ruling) {
    judge.rule(envelope, ruling);
    if (envelope.header.expects_reply() && ruling.verdict == state::Verdict::allowed &&
        !desk_->topics.has_listener(envelope.header.subject())) {
      ruling.deny(
          code::no_responders("Nobody is listening on that topic.", "Start a subscriber, then ask again."));
    }
  });
}

void Intake::obey(Link& link, const state::Submission& submission, state::TreePtr resent) {
  const state::Envelope envelope{resent ? resent->id() : context_.state.log.next(), link.agent,
                                 wire::Header(submission.headers[0]), wire::payload_of(submission.bodies[0])};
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
      const Order order{link, envelope.id, envelope.header, read_order(link, verb, envelope.payload)};
      if (verb.change != nullptr && !resent) effect = verb.change(*desk_, order);
      if (verb.ask != nullptr) answer = verb.ask(*desk_, order);
    }
  } catch (const Error& error) {
    if (code::storage_failed == error.code()) throw;
    ruling.deny(error.denial());
  }

  const auto tree = resent ? std::move(resent)
                           : context_.publish(submission, [&](const state::Envelope& /*order*/,
                                                              state::Ruling& decided) { decided = ruling; });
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

void Intake::acknowledge(Link& link, const state::Tree& tree) {
  wire::Builder builder;
  std::vector<wire::Offset<fb::Stamp>> stamps;
  for (const auto& ruling : tree.rulings()) {
    stamps.push_back(fb::CreateStamp(builder, wire::pack(builder, ruling.all_tags().names()), 0,
                                     wire::pack(builder, ruling.carried.without(ruling.taint).names()),
                                     ruling.verdict, wire::pack(builder, ruling.why), raw(ruling.joined)));
  }
  context_.send(
      link.id, builder,
      fb::CreateReceipts(builder, tree.seal().first_counter, raw(tree.id()), builder.CreateVector(stamps),
                         builder.CreateVector(tree.ruling_of().data(), tree.size()),
                         state::is_quarantined(context_.state, link.agent)));

  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const auto& ruling = tree.ruling(leaf);
    if (!tree.header(leaf).is_call() || ruling.verdict == state::Verdict::denied) continue;
    answers_.await(link, ruling.joined != Id::none ? ruling.joined : tree.id() + leaf);
  }
}

}  // namespace sealbus::core
