// What must hold for the log's other entries.
#include "simulation/model/model.hpp"
#include "simulation/model/seals.hpp"

namespace sealbus::simulation::model {

void Model::require_order(Promise promise, std::string_view verb, const char* field,
                          const std::string& value) {
  const auto* order = std::exchange(order_, nullptr);
  require(promise,
          order != nullptr && order->sender == "operator" && order->header.subject == verb &&
              (field == nullptr || nlohmann::json::parse(order->payload).at(field) == value),
          "entry {} follows no `{}` of the operator's", entry_, verb);
}

void Model::learn(const fb::Entry& entry) {
  learn_identity(entry);
  learn_taint(entry);
  learn_removal(entry);
  if (const auto* handed = entry.event_as_Handed()) hand(*handed);
  if (const auto* approved = entry.event_as_Approved()) approve(*approved);
  if (const auto* dispatched = entry.event_as_Dispatched()) dispatch(*dispatched);
  if (const auto* loaded = entry.event_as_PolicyLoaded()) {
    if (!is_starting_) require_order(Promise::granted, "policy.reload", "text", loaded->text()->str());
    require(Promise::granted, rules_.load(loaded->text()->str()), "policy {} has a mistake", entry_);
  }
  if (const auto* refused = entry.event_as_Refused()) {
    check_denial(refused->denial());
    refusals_[entry_] = text_of(refused->denial()->code());
    agents_[refused->agent()->str()].refusals_logged += 1 + refused->unrecorded();
  }
  if (const auto* opened = entry.event_as_SessionOpened()) {
    const auto opener = opened->opener()->str();
    require(Promise::granted, role_of(opener)["opens_sessions"].value_or(false), "{} opened a session",
            opener);
    sessions_[opened->session()] = {opened->parent(),
                                    opened->expires(),
                                    opened->max_commands(),
                                    toml::parse(text_of(opened->scope())),
                                    {opener}};
  }
  if (const auto* closed = entry.event_as_SessionClosed()) sessions_.at(closed->session()).is_closed = true;
  if (const auto* queue = entry.event_as_QueueOpened();
      queue != nullptr && text_of(queue->group()) == "archive")
    archive_ = entry_;
}

void Model::learn_identity(const fb::Entry& entry) {
  if (const auto* enrolled = entry.event_as_AgentEnrolled())
    agents_[enrolled->agent()->str()].role = enrolled->role()->str();
  if (const auto* added = entry.event_as_KeyAdded()) {
    const auto& certificate = *added->certificate();
    const std::string bytes(bytes_of(certificate.public_key()));
    keys_[key_id(bytes)] = {certificate.name()->str(), bytes, certificate.expires()};
    const bool rotates = order_ != nullptr && order_->header.subject == "key.rotate";
    if (!is_starting_)
      require_order(Promise::signed_only, rotates ? "key.rotate" : "agent.add", "name",
                    certificate.name()->str());
  }
  if (const auto* retired = entry.event_as_KeyRetired()) {
    auto& expires = keys_.at(retired->key()).expires;
    expires = expires == 0 ? retired->expires() : std::min(expires, retired->expires());
  }
  if (const auto* revoked = entry.event_as_KeyRevoked()) keys_.at(revoked->key()).is_revoked = true;
  if (const auto* removed = entry.event_as_AgentRemoved()) {
    agents_[removed->agent()->str()].role.clear();
    for (auto& [id, key] : keys_) key.is_removed = key.is_removed || key.owner == removed->agent()->str();
  }
  if (const auto* held = entry.event_as_Quarantined()) agents_[held->agent()->str()].is_quarantined = true;
  if (const auto* released = entry.event_as_Released()) {
    require_order(Promise::granted, "agent.release", "name", released->agent()->str());
    auto& agent = agents_[released->agent()->str()];
    agent.is_quarantined = false;
    agent.was_discarded = agent.was_discarded || released->discard();
  }
}

void Model::learn_taint(const fb::Entry& entry) {
  if (const auto* cleared = entry.event_as_AgentCleared()) {
    require_order(Promise::taint_grows, "agent.clear", "name", cleared->agent()->str());
    agents_[cleared->agent()->str()].exposure.clear();
    agents_[cleared->agent()->str()].exposure_in.clear();
  }
  if (const auto* cleared = entry.event_as_StoreCleared()) {
    require_order(Promise::taint_grows, "store.clear", "store", cleared->store()->str());
    stores_.erase(cleared->store()->str());
  }
  if (const auto* tagged = entry.event_as_Tagged()) {
    for (const auto id : ids_in(tagged->messages())) add(messages_.at(id).own, tags_in(tagged->tags()));
    for (const auto id : ids_in(tagged->carried())) add(messages_.at(id).carried, tags_in(tagged->tags()));
  }
  if (const auto* exposed = entry.event_as_Exposed()) {
    const Tags tags{exposed->tag()->str()};
    if (const auto agent = text_of(exposed->agent()); !agent.empty()) {
      expose(agent, exposed->session(), tags);
    } else if (const auto& command = messages_.at(exposed->message()); !command.store.empty()) {
      add(stores_[command.store][command.store_key], tags);
    }
  }
  if (const auto* opened = entry.event_as_RecallOpened())
    recalled_messages_[opened->recall()] = opened->message();
  if (const auto* applied = entry.event_as_RecallApplied()) check_recall(applied->recall());
  if (const auto* lifted = entry.event_as_RecallLifted()) {
    require_order(Promise::taint_grows, "recall.lift", "id", std::to_string(lifted->recall()));
    lifted_.insert(fmt::format("recalled:{}", lifted->recall()));
  }
}

void Model::check_recall(Number recall) {
  const auto tag = fmt::format("recalled:{}", recall);
  const auto has_tag = [&](const fb::Binding& named) {
    return tags_of(messages_.at(named.id())).contains(tag);
  };
  for (const auto& [id, message] : messages_) {
    if (message.verdict == fb::Verdict::denied || message.is_order() || message.sender == "broker") continue;
    const bool is_reached =
        id == recalled_messages_.at(recall) || std::ranges::any_of(named_by(message), has_tag);
    require(Promise::taint_grows, !is_reached || tags_of(message).contains(tag), "recall {} missed {}",
            recall, id);
  }
}

void Model::learn_removal(const fb::Entry& entry) {
  if (const auto* erased = entry.event_as_Erased()) {
    require_order(Promise::durable, "erase", "id", std::to_string(erased->message()));
    messages_.at(erased->message()).is_erased = true;
    unarchived_.erase(erased->message());
  }
  if (const auto* expired = entry.event_as_Expired()) {
    const auto age = 1000 * std::stoll(rules_.retention()["payloads"].value_or(std::string("1000000s")));
    for (auto next = messages_.lower_bound(first_payload_);
         next != messages_.end() && next->first < expired->payloads_before(); ++next) {
      auto& message = next->second;
      const bool is_owed = message.may_run() && !message.is_answered;
      require(Promise::durable, message.time + age <= now_ && !is_owed, "{} expired too soon", message.id);
      message.is_erased = true;
      if (rules_.retention()["backlog"] == "drop" || std::ranges::any_of(tags_of(message), is_recall))
        unarchived_.erase(message.id);
    }
    if (expired->entries_before() > first_entry_ && expired->entries_before() > 1000) count("trimmed");
    first_payload_ = expired->payloads_before();
    first_entry_ = expired->entries_before();
  }
  if (const auto* buried = entry.event_as_Buried(); buried != nullptr && buried->queue() == archive_) {
    for (const auto id : ids_in(buried->messages())) unarchived_.erase(id);
  }
}

void Model::hand(const fb::Handed& handed) {
  const auto name = handed.agent()->str();
  auto& agent = agents_[name];
  for (const auto* runs : {handed.read(), handed.attachments_read()}) {
    for (const auto id : ids_in(runs)) {
      const auto& message = messages_.at(id);
      require(Promise::signed_only, !keys_.at(message.key).is_revoked,
              "{} was handed {}, whose key is revoked", name, id);
      require(Promise::granted,
              message.verdict != fb::Verdict::denied && !message.is_order() && !message.is_erased,
              "{} was handed {}, which is for nobody", name, id);
      agent.read.insert(id);
      agent.due.insert(id);
    }
  }
  for (const auto* runs : {handed.withheld(), handed.attachments_withheld()}) {
    for (const auto id : ids_in(runs)) agent.referenced.insert(id);
  }
  for (const auto id : ids_in(handed.withheld())) {
    count("withheld");
    check_route(handed, messages_.at(id));
  }
  for (const auto id : ids_in(handed.read())) {
    const auto& message = messages_.at(id);
    check_route(handed, message);
    for (const auto& tag : tags_of(message))
      require(Promise::granted, !lists(role_of(name)["withhold"], tag), "{} read {}, which has {}", name, id,
              tag);
    expose(name, message.session, tags_of(message));
    for (const auto& attached : message.header.attachments) {
      auto tags = tags_of(messages_.at(attached.id()));
      std::erase_if(tags, is_recall);
      if (agent.read.contains(attached.id())) expose(name, message.session, tags);
    }
  }
}

void Model::check_route(const fb::Handed& handed, const Message& message) {
  const auto name = handed.agent()->str();
  if (message.session != 0) sessions_.at(message.session).members.insert(name);
  if (message.is_command()) {
    require(Promise::allowed_only,
            message.executor == name || lists(role_of(name)["approves"], message.header.subject),
            "{} neither executes nor approves command {}", name, message.id);
  } else if (message.header.is_reply) {
    require(Promise::granted, messages_.at(message.header.parents.at(0).id()).sender == name,
            "{} was handed {}, which answers another", name, message.id);
  } else {
    require(Promise::granted, any_matches(role_of(name)["subscribe"], message.header.subject),
            "{} may not hear message {}", name, message.id);
    require(Promise::granted,
            !agents_[name].is_quarantined && std::ranges::none_of(tags_of(message), is_recall),
            "{} was handed {} in spite of a quarantine or a recall", name, message.id);
  }
  require(Promise::granted, message.is_command() || !agents_[message.sender].is_quarantined,
          "message {} left quarantine", message.id);
}

}  // namespace sealbus::simulation::model
