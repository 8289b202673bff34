// What must hold for each message that enters the log.
#include "simulation/model/model.hpp"
#include "simulation/model/seals.hpp"

namespace sealbus::simulation::model {

void Model::learn_tree(const fb::Published& tree, const fb::Column& bodies) {
  const auto& seal = *tree.seal();
  const auto sender = seal.sender()->str();
  std::vector<std::string> digests(seal.count());
  for (std::size_t leaf = 0; leaf < digests.size(); ++leaf)
    digests[leaf] = digest_of(seal, leaf, item(*tree.headers(), leaf), item(bodies, leaf));

  const Key& key = keys_[seal.key()];
  require(Promise::signed_only, key.owner == sender && is_sealed(bus_, key.bytes, seal, digests),
          "{} did not sign tree {}", sender, entry_);
  require(Promise::signed_only,
          !key.is_revoked && !key.is_removed && (key.expires == 0 || now_ < key.expires),
          "tree {} was taken under a key of {} that had ended", entry_, sender);
  if (sender != "broker") {
    order_ = nullptr;
    const auto expected = std::exchange(next_counters_[seal.stream()], seal.first_counter() + seal.count());
    require(Promise::at_most_once, seal.first_counter() == expected, "tree {} repeats or skips a counter",
            entry_);
  }

  for (std::size_t leaf = 0; leaf < digests.size(); ++leaf) {
    Message message{entry_ + leaf, sender, seal.key(), seal.stream(), seal.first_counter() + leaf, now_};
    flatbuffers::GetRoot<fb::Header>(item(*tree.headers(), leaf).data())->UnPackTo(&message.header);
    message.payload = item(bodies, leaf).substr(16);
    message.digest = digests[leaf];
    learn_message(std::move(message), *tree.rulings()->Get(tree.ruling_of()->Get(leaf)));
  }
}

void Model::learn_message(Message fresh, const fb::Ruling& ruling) {
  auto& message = messages_[fresh.id] = std::move(fresh);
  message.verdict = ruling.verdict();
  message.session = ruling.session();
  message.own = tags_in(ruling.taint());
  message.carried = tags_in(ruling.carried());
  count(fmt::format("{} {}", fb::EnumNameVerdict(message.verdict), fb::EnumNameType(message.header.type)));

  if (message.verdict == fb::Verdict::denied) {
    check_denial(ruling.why());
    if (ruling.why() != nullptr) message.denial = text_of(ruling.why()->code());
  } else if (message.is_order()) {
    order_ = &message;
  } else {
    if (message.sender != "broker") {
      check_permission(message);
      check_taint(message);
    }
    if (message.header.is_reply) check_answer(message);
    if (message.may_run()) admit_command(message);
    if (archive_ != 0 && message.has_topic() && matches("docs.>", message.header.subject))
      unarchived_.insert(message.id);
  }

  // Sending outside any session does not spread one session's tags to the others.
  if (message.session == 0 && role_of(message.sender)["memory"] == "session") {
    add(agents_[message.sender].exposure, message.own);
  } else {
    expose(message.sender, message.session, message.own);
  }
}

void Model::expose(const std::string& agent, Number session, const Tags& tags) {
  add(agents_[agent].exposure, tags);
  add(agents_[agent].exposure_in[session], tags);
}

void Model::check_denial(const fb::Denial* denial) {
  if (!require(Promise::recorded, denial != nullptr, "the denial in entry {} has no cause", entry_)) return;
  const auto code = text_of(denial->code());
  count(code);
  const bool is_by_rule = code.ends_with("_not_granted") || code.ends_with("_not_allowed") ||
                          code == "not_closed" || code == "taint_not_accepted" || code == "budget_spent";
  require(Promise::recorded,
          !code.empty() && !text_of(denial->reason()).empty() && !text_of(denial->remedy()).empty() &&
              (!is_by_rule || !text_of(denial->rule()).empty()),
          "the denial {} in entry {} lacks its code, reason, rule or remedy", code, entry_);
}

void Model::check_permission(const Message& message) {
  const auto role = role_of(message.sender);
  const auto& header = message.header;
  bool is_granted = role && header.type != fb::Type::notice;
  if (message.is_command()) {
    is_granted = is_granted && role["tools"][header.subject];
  } else if (header.type != fb::Type::tool_result) {
    const std::string type = fb::EnumNameType(header.type);
    is_granted = is_granted && (role["types"] ? lists(role["types"], type) : type == "agent_result") &&
                 (header.is_reply || any_matches(role["publish"], header.subject));
  }
  require(Promise::granted, is_granted, "the role of {} may not send message {}", message.sender, message.id);
  require(Promise::granted,
          header.session == message.session &&
              (header.session == 0 || (sessions_[header.session].members.contains(message.sender) &&
                                       (header.type == fb::Type::tool_result || is_open(header.session)))),
          "{} may not send message {} in session {}", message.sender, message.id, header.session);
}

bool Model::declassifies(const Message& message) const {
  return role_of(message.sender)["declassify"] && message.has_topic() &&
         lists(role_of(message.sender)["publish"], message.header.subject) && message.header.source.empty() &&
         (message.payload == R"({"relevant":true})" || message.payload == R"({"relevant":false})");
}

void Model::check_taint(const Message& message) {
  const auto role = role_of(message.sender);
  const auto memory = role["memory"].value_or(std::string("agent"));
  const auto& header = message.header;
  auto& agent = agents_[message.sender];

  Tags own = names_in(role["taints"]);
  Tags carried;
  own.insert(header.tags.begin(), header.tags.end());
  if (!header.source.empty()) own.insert("external");
  for (const auto& binding : named_by(message)) {
    const auto parent = messages_.find(binding.id());
    const bool is_own = parent != messages_.end() && parent->second.sender == message.sender;
    const bool has_read = agent.read.contains(binding.id());
    if (!require(Promise::granted,
                 (is_own || has_read || agent.referenced.contains(binding.id())) &&
                     parent->second.digest == bytes_of(binding.digest()),
                 "{} names {}, which {} never had", message.id, binding.id(), message.sender)) {
      return;
    }
    add(is_own || has_read ? own : carried, parent->second.own);
    add(has_read && !is_own ? own : carried, parent->second.carried);
  }
  if (header.type == fb::Type::tool_result) {
    const auto& command = messages_.at(header.parents.at(0).id());
    add(own, tags_of(command));
    add(own, command.result_tags);
    const auto& stored = stores_[command.store][command.store_key];
    if (!std::ranges::includes(own, live(stored))) count("taint from a store");
    add(own, stored);
  }

  const auto admitted = live(own).size();
  if (memory == "agent" || (memory == "session" && message.session == 0)) {
    add(own, agent.exposure);
  } else if (memory == "session") {
    add(own, agent.exposure_in[0]);
    for (auto id = message.session; id != 0; id = sessions_[id].parent) add(own, agent.exposure_in[id]);
  } else {
    require(Promise::taint_grows, !header.parents.empty(), "{} has neither memory nor a parent", message.id);
  }
  if (live(own).size() > admitted) count("taint from " + memory + " memory");

  if (declassifies(message)) {
    for (const auto& tag : names_in(role["declassify"]["tags"])) {
      if (own.erase(tag) > 0 && !message.own.contains(tag)) count("declassified");
    }
    for (const auto& binding : header.attachments) add(carried, tags_of(messages_.at(binding.id())));
  }
  for (const auto& tag : live(own))
    require(Promise::taint_grows, message.own.contains(tag), "message {} has lost the tag {}", message.id,
            tag);
  for (const auto& tag : live(carried))
    require(Promise::taint_grows, tags_of(message).contains(tag), "message {} does not carry {}", message.id,
            tag);
}

void Model::check_answer(const Message& answer) {
  auto& call = messages_.at(answer.header.parents.at(0).id());
  call.is_answered = true;
  if (answer.header.type == fb::Type::tool_result) {
    require(Promise::granted, call.executor == answer.sender && !std::exchange(call.has_result, true),
            "command {} awaited no result from {}", call.id, answer.sender);
  } else if (answer.sender == "broker") {
    const std::string code = nlohmann::json::parse(answer.payload).at("code");
    count("told " + code);
    require(Promise::at_most_once, (call.dispatches > 0) == (code == "outcome_unknown"),
            "command {} was dispatched {} times, and its caller is told {}", call.id, call.dispatches, code);
  } else {
    count("reply");
    require(Promise::granted, call.header.expects_reply, "{} answers {}, which is no request", answer.id,
            call.id);
  }
}

}  // namespace sealbus::simulation::model
