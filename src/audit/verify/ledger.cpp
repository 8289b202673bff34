#include "audit/verify/ledger.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "state/exposure.hpp"
#include "state/recalls.hpp"
#include "state/zones.hpp"

namespace sealbus::audit {
namespace {

/// Sessions and store keys that are followed one by one. Past this, only whole agents and stores are.
constexpr std::size_t most_details = 100'000;

std::string string_of(const flatbuffers::String* text) { return std::string(wire::view(text)); }

Tags tags_of(const state::Exposure& exposure) {
  Tags tags;
  for (const auto& mark : exposure) tags.add(mark->tag);
  return tags;
}

Tags tags_in(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* names) {
  Tags tags;
  if (names == nullptr) return tags;
  for (const auto* name : *names) tags.add(wire::view(name));
  return tags;
}

}  // namespace

void Ledger::read(Id id, const wire::Buffer& stored) {
  const auto& entry = stored.root<fb::Entry>();
  const auto tree = entry.event_type() == fb::Event::Published ? read_tree(id, stored) : nullptr;
  if (hidden_ == Id::none && !state::is_indexed(state_.views, id, entry, tree.get())) hidden_ = id;
  if (entry.event_type() == fb::Event::PolicyLoaded) policy_ = id;
  if (const auto* lifted = entry.event_as_RecallLifted())
    lifted_.add(state::recall_tag(Id{lifted->recall()}));
  if (const auto* handed = entry.event_as_Handed()) read_handover(id, *handed);
  if (const auto* dispatched = entry.event_as_Dispatched()) read_dispatch(id, *dispatched);
  if (const auto* exposed = entry.event_as_AgentExposed())
    agents_[string_of(exposed->agent())].exposure.add_all(tags_in(exposed->tags()));
  if (const auto* exposed = entry.event_as_StoreExposed())
    stores_[string_of(exposed->store())][""].add_all(tags_in(exposed->tags()));
  if (const auto* late = entry.event_as_Exposed(); late != nullptr && !wire::view(late->agent()).empty())
    agents_[string_of(late->agent())].exposure.add(wire::view(late->tag()));
  if (const auto* revoked = entry.event_as_KeyRevoked()) keys_[revoked->key()].revoked = true;
  if (const auto* retired = entry.event_as_KeyRetired()) retire(retired->key(), time_at(retired->expires()));
  if (const auto* removed = entry.event_as_AgentRemoved()) agents_[string_of(removed->agent())].role = "";
  if (const auto* cleared = entry.event_as_StoreCleared()) stores_.erase(string_of(cleared->store()));
  if (const auto* enrolled = entry.event_as_AgentEnrolled()) {
    agents_[string_of(enrolled->agent())].role = string_of(enrolled->role());
  }
  if (const auto* cleared = entry.event_as_AgentCleared()) {
    auto& agent = agents_[string_of(cleared->agent())];
    agent = {.role = agent.role};
  }
}

template <typename Map, typename MapKey>
void Ledger::raise(Map& details, const MapKey& key, const Tags& tags) {
  if (tags.empty() || (!details.contains(key) && ++details_ > most_details)) return;
  details[key].add_all(tags);
}

void Ledger::retire(std::uint64_t key, Time expires) {
  auto& known = keys_[key].expires;
  if (!identity::has_passed(known, expires)) known = expires;
}

state::TreePtr Ledger::tree_before(Id message, Id before) {
  const Id id = state::entry_of(message);
  if (id < state_.log.horizon.first_entry() || id >= before) return nullptr;
  if (const auto* cached = trees_.find(id)) return *cached;
  const auto stored = state_.log.entry(id).value();
  if (stored.root<fb::Entry>().event_type() != fb::Event::Published) return nullptr;
  auto tree = std::make_shared<const state::Tree>(id, stored);
  return trees_.insert(id, tree, tree->bytes());
}

state::TreePtr Ledger::read_tree(Id id, const wire::Buffer& stored) {
  auto tree = std::make_shared<const state::Tree>(id, stored);
  trees_.insert(id, tree, tree->bytes());
  for (const auto& ruling : tree->rulings()) {
    if (!ruling.taint.empty()) agents_[tree->seal().sender].exposure.add_all(ruling.taint);
  }
  return tree;
}

void Ledger::read_handover(Id id, const fb::Handed& handed) {
  auto& agent = agents_[string_of(handed.agent())];
  for (const auto& run : wire::view(handed.read())) {
    for (Id first{run.first()}; raw(first) < run.end() && first < id; first = state::entry_after(first)) {
      const auto tree = tree_before(first, id);
      const state::Ruling* previous = nullptr;
      for (auto leaf = state::leaf_of(first);
           tree && leaf < tree->size() && raw(tree->id() + leaf) < run.end(); ++leaf) {
        const auto& ruling = tree->ruling(leaf);
        if (std::exchange(previous, &ruling) == &ruling) continue;
        agent.exposure.add_all(ruling.all_tags());
        raise(agent.by_session, ruling.session, ruling.all_tags());
      }
    }
  }
}

void Ledger::read_dispatch(Id id, const fb::Dispatched& dispatched) {
  const Id command{dispatched.command()};
  const auto tree = tree_before(command, id);
  if (!tree || state::leaf_of(command) >= tree->size()) return;
  const auto* call = state_.views.calls.find(command);
  if (call == nullptr || call->dispatches == 0) {
    findings_.add(fmt::format("The views have forgotten that command {} was dispatched.", raw(command)));
  }
  state_.views.calls.flush();

  if (wire::view(dispatched.store()).empty()) return;
  const auto tags = tree->ruling(state::leaf_of(command)).all_tags();
  auto& store = stores_[string_of(dispatched.store())];
  store[""].add_all(tags);
  const auto key = string_of(dispatched.store_key());
  if (!state::is_blotted(key)) raise(store, key, tags);
}

void Ledger::require(const Tags& logged, const Tags& viewed, const std::string& holder) {
  const auto missing = logged.without(viewed).without(lifted_);
  if (missing.empty()) return;
  findings_.add(printable(
      fmt::format("The views have forgotten that {} was exposed to {}.", holder, fmt::join(missing, ", "))));
}

void Ledger::compare_agent(const std::string& name, const Agent& agent) {
  auto& views = state_.views;
  const fb::AgentT none;
  const auto* found = views.agents.find(name);
  const auto& row = found != nullptr ? *found : none;
  // An enrolment may have been trimmed.
  const bool is_whole = raw(state_.log.horizon.first_entry()) == state::ids_per_entry;
  if ((agent.role || is_whole) && row.role != agent.role.value_or("")) {
    findings_.add(
        printable(fmt::format("The views give {} the role \"{}\", and the log does not.", name, row.role)));
  }
  require(agent.exposure, tags_of(row.exposure), name);
  for (const auto& [session, tags] : agent.by_session) {
    if (session == Id::none) {
      require(tags, tags_of(row.sessionless), name + ", outside any session,");
    } else if (views.sessions.find(session) != nullptr) {
      const auto* member = views.members.find(session, name);
      require(tags, member != nullptr && member->cleared == row.cleared ? tags_of(member->exposure) : Tags(),
              fmt::format("{}, in session {},", name, raw(session)));
    }
  }
}

void Ledger::compare() {
  auto& views = state_.views;
  views.agents.scan([&](std::string_view key, const fb::AgentT& /*row*/) {
    agents_.try_emplace(std::string(state::name_at(key, 1)));
  });
  for (const auto& [name, agent] : agents_) compare_agent(name, agent);

  for (const auto& [id, key] : keys_) {
    const auto* row = views.keys.find(id);
    if (row == nullptr || (key.revoked && !row->revoked) ||
        (key.expires != identity::never && !identity::has_passed(time_at(row->expires), key.expires))) {
      findings_.add(fmt::format("The views have forgotten that key {} was revoked or retired.",
                                to_string(identity::KeyId{id})));
    }
  }
  for (const auto& [store, keys] : stores_) {
    for (const auto& [key, tags] : keys) {
      Tags viewed;
      state::visit_store(state_, store, key, [&](const fb::MarkT& mark) { viewed.add(mark.tag); });
      require(tags, viewed, fmt::format("the store {}{}{}", store, key.empty() ? "" : " at ", key));
      views.stores.flush();
    }
  }
  if (hidden_ != Id::none)
    findings_.add(fmt::format("The views hide entry {}, and perhaps others, from the audit.", raw(hidden_)));
  const auto* policy = views.policy.find();
  if (policy_ != Id::none && (policy == nullptr || policy->id != raw(policy_))) {
    findings_.add("The views name another policy than the last one in the log.");
  }
}

}  // namespace sealbus::audit
