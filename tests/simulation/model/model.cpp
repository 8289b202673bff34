#include "simulation/model/model.hpp"

#include "simulation/model/seals.hpp"

namespace sealbus::simulation::model {
namespace {

std::string row_key(Number id) {
  std::string key;
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(id >> shift);
  return key;
}

}  // namespace

Tags tags_in(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* names) {
  Tags tags;
  for (std::size_t index = 0; index < flatbuffers::VectorLength(names); ++index)
    tags.insert(names->Get(index)->str());
  return tags;
}

std::vector<Number> ids_in(const flatbuffers::Vector<const fb::Run*>* runs) {
  std::vector<Number> ids;
  for (std::size_t index = 0; index < flatbuffers::VectorLength(runs); ++index) {
    for (auto id = runs->Get(index)->first(); id < runs->Get(index)->end(); ++id) ids.push_back(id);
  }
  return ids;
}

std::vector<fb::Binding> named_by(const Message& message) {
  auto named = message.header.parents;
  named.insert(named.end(), message.header.attachments.begin(), message.header.attachments.end());
  return named;
}

Model::Model(Report& report, std::string bus, std::string broker_key)
    : report_(report), bus_(std::move(bus)) {
  const auto id = key_id(broker_key);
  keys_[id] = {"broker", std::move(broker_key)};
}

Setting Model::role_of(const std::string& agent) const {
  const auto known = agents_.find(agent);
  return rules_.role(known != agents_.end() ? known->second.role : "");
}

Tags Model::live(Tags tags) const {
  std::erase_if(tags, [this](const std::string& tag) { return lifted_.contains(tag); });
  return tags;
}

Tags Model::tags_of(const Message& message) const {
  auto tags = message.own;
  add(tags, message.carried);
  return live(std::move(tags));
}

void Model::committed(const std::vector<Write>& batch) {
  // Only the first write of a key: erasure may follow in the same batch.
  std::map<std::pair<Family, std::string_view>, const std::string*> rows;
  for (const auto& write : batch) {
    if (write.value && write.family != Family::views)
      rows.try_emplace({write.family, write.key}, &*write.value);
  }
  for (auto key = row_key(entry_ + 1000); rows.contains({Family::log, key}); key = row_key(entry_ + 1000)) {
    const auto& entry = *flatbuffers::GetRoot<fb::Entry>(rows.at({Family::log, key})->data());
    entry_ += 1000;
    now_ = entry.time();
    count(fb::EnumNameEvent(entry.event_type()));
    if (const auto* tree = entry.event_as_Published()) {
      const auto bodies = rows.find({Family::bodies, key});
      if (require(Promise::durable, bodies != rows.end(), "tree {} was committed without its payloads",
                  entry_))
        learn_tree(*tree, *flatbuffers::GetRoot<fb::Column>(bodies->second->data()));
    } else {
      learn(entry);
    }
  }
  is_starting_ = false;
}

void Model::restarting(const Disk& disk, bool after_crash) {
  for (const Number tree : acknowledged_trees_) {
    const bool is_there = (tree < first_entry_ || disk.rows(Family::log).contains(row_key(tree))) &&
                          (tree < first_payload_ || disk.rows(Family::bodies).contains(row_key(tree)));
    require(Promise::durable, is_there, "tree {} was acknowledged, and is not on disk", tree);
  }
  if (!after_crash) check_refusals_counted();
  for (auto& [name, agent] : agents_) {
    // Refusals past the quota are counted in memory for up to a minute.
    agent.refusals_sent = agent.refusals_logged;
    agent.due.clear();
  }
  connections_.clear();
  order_ = nullptr;
  is_starting_ = true;
}

void Model::finish() {
  check_refusals_counted();
  for (const auto& [id, message] : messages_) {
    require(Promise::at_most_once, !message.may_run() || message.is_answered, "command {} never ended", id);
  }
  for (const auto& [link, connection] : connections_) {
    for (const Number call : connection.awaited) {
      require(Promise::at_most_once, closed_.contains(link) || call < first_entry_,
              "{} was never told how command {} ended", connection.agent, call);
    }
  }
  for (const Number id : unarchived_) {
    const auto& message = messages_.at(id);
    const bool is_excused = keys_.at(message.key).is_revoked || agents_[message.sender].was_discarded ||
                            message.header.deadline != 0 || std::ranges::any_of(tags_of(message), is_recall);
    require(Promise::durable, is_excused, "message {} never reached the archivist's group", id);
  }
}

}  // namespace sealbus::simulation::model
