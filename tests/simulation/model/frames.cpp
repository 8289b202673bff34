// What must hold for each frame that leaves the broker: the committed log already accounts for it.
#include "simulation/model/model.hpp"
#include "simulation/model/seals.hpp"

namespace sealbus::simulation::model {
namespace {

/// Recalls come and go after a ruling.
bool shows(const fb::Stamp& stamp, Tags tags) {
  std::erase_if(tags, is_recall);
  return std::ranges::includes(tags_in(stamp.taint()), tags);
}

}  // namespace

void Model::heard(std::uint32_t link, const fb::Request& request) {
  auto& connection = connections_.at(link);
  if (const auto* feed = request.body_as_Subscribe(); feed != nullptr && feed->tool() != nullptr)
    connection.tools[feed->feed()] = feed->tool()->str();
  if (const auto* flow = request.body_as_Flow(); flow != nullptr && connection.agent == "archivist") {
    for (const auto id : ids_in(flow->done())) {
      if (unarchived_.erase(id) > 0) count("archived");
    }
  }
  if (const auto* await = request.body_as_Await()) {
    const auto call = messages_.find(await->call());
    if (call != messages_.end() && call->second.may_run() && call->second.sender == connection.agent)
      connection.awaited.insert(call->first);
  }
}

void Model::sent(std::uint32_t link, const fb::Response& response) {
  auto& connection = connections_.at(link);
  if (const auto* welcome = response.body_as_Welcome()) connection.stream = welcome->stream();
  if (const auto* receipts = response.body_as_Receipts()) check_receipts(connection, *receipts);
  if (const auto* refusal = response.body_as_Refusal()) check_refusal(connection, *refusal);
  if (const auto* answer = response.body_as_Answer()) {
    for (const auto* message : open(connection, answer->goods()))
      require(Promise::granted, message->verdict == fb::Verdict::held, "{} was listed as a hold",
              message->id);
  }
  if (const auto* reply = response.body_as_Reply()) {
    connection.awaited.erase(reply->call());
    for (const auto* message : open(connection, reply->goods())) {
      require(Promise::granted,
              message->header.is_reply && message->header.parents.at(0).id() == reply->call(),
              "{} does not answer {}", message->id, reply->call());
    }
  }
  const auto* delivery = response.body_as_Delivery();
  if (delivery == nullptr) return;
  const auto tool = connection.tools.find(delivery->feed());
  for (auto* message : open(connection, delivery->goods())) {
    if (tool == connection.tools.end()) {
      require(Promise::allowed_only, message->has_topic(), "{} went to a subscription", message->id);
    } else if (require(Promise::allowed_only,
                       message->is_command() && message->header.subject == tool->second &&
                           message->dispatches > 0,
                       "{} reached an executor of {}, and is no dispatched command", message->id,
                       tool->second)) {
      require(Promise::at_most_once, ++message->sent_to_executors <= message->dispatches,
              "command {} was sent out more often than its dispatch was committed", message->id);
    }
  }
}

void Model::check_receipts(Connection& connection, const fb::Receipts& receipts) {
  if (!acknowledged_trees_.insert(receipts.first_id()).second) count("acknowledged again");
  for (std::size_t leaf = 0; leaf < receipts.stamp_of()->size(); ++leaf) {
    const auto& stamp = *receipts.stamps()->Get(receipts.stamp_of()->Get(leaf));
    const bool is_denied = stamp.verdict() == fb::Verdict::denied;
    const auto promise = is_denied ? Promise::recorded : Promise::durable;
    const auto id = receipts.first_id() + leaf;
    if (!require(promise, messages_.contains(id), "{} has a receipt, and is not committed", id)) continue;
    const auto& message = messages_.at(id);
    require(promise,
            message.stream == connection.stream && message.counter == receipts.first_counter() + leaf &&
                message.verdict == stamp.verdict() && shows(stamp, tags_of(message)) &&
                (!is_denied || message.denial == text_of(stamp.denial()->code())),
            "the receipt of {} is not what the log says", id);
    if (message.is_command() && !is_denied)
      connection.awaited.insert(stamp.joined() != 0 ? stamp.joined() : id);
  }
}

void Model::check_refusal(Connection& connection, const fb::Refusal& refusal) {
  const auto code = text_of(refusal.denial()->code());
  if (refusal.feed() == 0) connection.awaited.clear();
  if (code == "not_connected") return;
  auto& agent = agents_[connection.agent];
  ++agent.refusals_sent;
  if (refusal.id() == 0) {
    count("refused past the quota");
    require(Promise::recorded, agent.refusals_logged >= 100, "{} got {} with no record", connection.agent,
            code);
  } else {
    require(Promise::recorded, refusals_[refusal.id()] == code, "refusal {} is not in the log", refusal.id());
  }
}

void Model::check_refusals_counted() {
  for (const auto& [name, agent] : agents_) {
    require(Promise::recorded, agent.refusals_logged >= agent.refusals_sent,
            "{} was refused {} times, and the log counts {}", name, agent.refusals_sent,
            agent.refusals_logged);
  }
}

std::vector<Message*> Model::open(Connection& connection, const fb::Goods* goods) {
  if (goods == nullptr) return {};
  for (const auto* attached : open(connection, *goods->attachments()))
    require(Promise::allowed_only, !attached->is_command(), "command {} travelled as an attachment",
            attached->id);
  return open(connection, *goods->messages());
}

std::vector<Message*> Model::open(Connection& connection, const fb::Bundle& bundle) {
  std::vector<Message*> opened;
  auto& due = agents_[connection.agent].due;
  for (const auto* parcel : *bundle.parcels()) {
    const auto& batch = *parcel->batch();
    for (std::size_t index = 0; index < parcel->leaves()->size(); ++index) {
      const auto leaf = parcel->leaves()->Get(index);
      const auto id = parcel->first_id() + leaf;
      if (!require(Promise::durable, messages_.contains(id), "{} was delivered before its commit", id))
        continue;
      auto& message = *opened.emplace_back(&messages_.at(id));
      // The log's digests were checked against their signature.
      require(Promise::signed_only,
              batch.seal()->sender()->str() == message.sender &&
                  digest_of(*batch.seal(), leaf, item(*batch.headers(), index),
                            item(*batch.bodies(), index)) == message.digest,
              "{} got a message {} that {} did not sign", connection.agent, id, message.sender);
      require(Promise::taint_grows,
              shows(*parcel->stamps()->Get(parcel->stamp_of()->Get(index)), tags_of(message)),
              "{} got {} without all of its tags", connection.agent, id);
      require(Promise::durable, !due.extract(id).empty(), "{} got {} with no committed hand-over",
              connection.agent, id);
    }
  }
  return opened;
}

}  // namespace sealbus::simulation::model
