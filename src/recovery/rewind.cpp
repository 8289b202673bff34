#include "recovery/rewind.hpp"

#include <algorithm>

#include "recovery/rebuild.hpp"
#include "state/epochs.hpp"
#include "state/keyring.hpp"

namespace sealbus::recovery {
namespace {

/// An epoch's ids begin at its time in nanoseconds. No broker writes an entry every microsecond, so they
/// pass every id of a past that is lost, also if one backup is restored twice.
Id first_id_at(Time now, Id used) {
  constexpr std::uint64_t entries_per_millisecond = 1000;
  // For a clock that has been set back.
  constexpr std::uint64_t spare_entries = 1'000'000'000;
  const Id by_clock{raw(now) * entries_per_millisecond * state::ids_per_entry};
  return by_clock > used ? by_clock : state::entry_of(used) + spare_entries * state::ids_per_entry;
}

std::vector<std::string> tags_of(const state::Exposure& exposure) {
  Tags tags;
  for (const auto& mark : exposure) tags.add(mark->tag);
  return tags.names();
}

}  // namespace

void Rewinder::start_epoch(fb::Rewind cause, Id used) {
  const Id first = first_id_at(now_, std::max(used, state_.log.next()));
  state_.record(now_, state::event(fb::IdsSkippedT{.next = raw(first)}));
  report_.first_id = state_.record(
      now_,
      state::event(fb::EpochStartedT{.cause = cause, .exposure_is_assumed = report_.exposure_is_assumed}));
  report_.epoch = state::epoch_of(state_).number;
  state_.views.open_calls.scan([&](std::string_view key, const fb::PointerT& /*empty*/) {
    report_.unknown_commands.push_back(state::last_id(key));
  });
  close_sessions();
}

// A session may have been closed since, or have spent its budgets.
void Rewinder::close_sessions() {
  std::vector<Id> open;
  state_.views.sessions.scan([&](std::string_view key, const fb::SessionT& session) {
    if (!session.closed && !identity::has_passed(time_at(session.expires), now_))
      open.push_back(state::last_id(key));
  });
  for (const Id session : open)
    state_.record(now_, state::event(fb::SessionClosedT{.session = raw(session)}));
  report_.closed_sessions = open.size();
}

void Rewinder::learn_from(const store::Remains& remains, Id id, wire::Buffer entry, bool is_trusted) {
  const auto kind = entry.root<fb::Entry>().event_type();
  ++report_.lost_entries[fb::EnumNameEvent(kind)];
  if (kind == fb::Event::Published) {
    const state::Tree tree(id, std::move(entry));
    report_.lost_messages += tree.size();
    return spend_keys(tree);
  }
  fb::EntryT native;
  entry.root<fb::Entry>().UnPackTo(&native);
  if (const auto* erased = native.event.AsErased()) return repeat_erasure(remains, id, *erased);
  if (const auto* terms = native.event.AsRecallOpened()) return repeat_recall(*terms);
  if (must_repeat(native.event, is_trusted)) repeat(native.event);
}

void Rewinder::spend_keys(const state::Tree& tree) {
  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    const auto header = tree.header(leaf);
    const auto verdict = tree.ruling(leaf).verdict;
    if (header.type() != Type::system_command || header.idempotency_key().empty() ||
        verdict == state::Verdict::denied || verdict == state::Verdict::joined) {
      continue;
    }
    repeat(state::event(fb::KeySpentT{.caller = tree.seal().sender,
                                      .tool = std::string(header.subject()),
                                      .key = std::string(header.idempotency_key()),
                                      .command = raw(tree.id() + leaf)}));
  }
}

bool Rewinder::must_repeat(fb::EventUnion& event, bool is_trusted) {
  auto& keys = state_.views.keys;
  switch (event.type) {
    case fb::Event::AgentEnrolled:
    case fb::Event::KeyReissued:
    case fb::Event::KeyInformed:
    case fb::Event::RotationAsked:
    case fb::Event::Succeeded:
      return is_trusted && mend(state_, event);
    case fb::Event::KeyAdded:
      return is_trusted && mend(state_, event) &&
             keys.find(wire::unpack(*event.AsKeyAdded()->certificate).value().key.id()) == nullptr;
    case fb::Event::AgentRemoved:
      return state_.views.agents.find(event.AsAgentRemoved()->agent) != nullptr;
    case fb::Event::KeyRetired:
    case fb::Event::KeyRevoked:
    case fb::Event::KeySpent:
    case fb::Event::Quarantined:
    case fb::Event::Tagged:
      return mend(state_, event);
    case fb::Event::RecallLifted:
      return is_trusted && mend(state_, event);
    default:
      return false;
  }
}

void Rewinder::repeat(const fb::EventUnion& event) {
  state_.record(now_, event);
  ++report_.carried[fb::EnumNameEvent(event.type)];
}

void Rewinder::copy_exposure(state::State& from) {
  from.views.agents.scan([&](std::string_view key, const fb::AgentT& agent) {
    if (agent.exposure.empty() && !agent.has_received) return;
    state_.record(now_, state::event(fb::AgentExposedT{.agent = std::string(state::name_at(key, 1)),
                                                       .tags = tags_of(agent.exposure),
                                                       .sessionless = tags_of(agent.sessionless),
                                                       .has_received = agent.has_received}));
  });
  copy_stores(from, &fb::StoredT::here);
  // An erased key no longer names its folders, so they take its tags as their own.
  copy_stores(from, &fb::StoredT::below);
}

// A key is logged only with tags that are news, since it quotes a payload and no erasure finds it here.
void Rewinder::copy_stores(state::State& from, state::Exposure fb::StoredT::*part) {
  from.views.stores.scan([&](std::string_view key, const fb::StoredT& stored) {
    const auto end_of_store = key.find('\0');
    fb::StoreExposedT exposed{.store = std::string(key.substr(1, end_of_store - 1)),
                              .key = std::string(state::name_at(key, end_of_store + 1))};
    Tags news(tags_of(stored.*part));
    if (const auto* known = state_.views.stores.find(exposed.store, exposed.key))
      news = news.without(Tags(tags_of(known->*part))).without(Tags(tags_of(known->here)));
    exposed.tags = news.names();
    if (!news.empty()) state_.record(now_, state::event(std::move(exposed)));
  });
}

void Rewinder::assume_exposure(const policy::Policy& policy) {
  const auto& tags = policy.tags.names();
  std::vector<fb::AgentExposedT> agents;
  state_.views.agents.scan([&](std::string_view key, const fb::AgentT& agent) {
    const auto name = state::name_at(key, 1);
    const auto* role = policy.role(agent.role);
    const bool may_have_results = role != nullptr && !role->tools.empty();
    if (state::kind_of(state_, agent) == fb::KeyKind::agent)
      agents.push_back({{}, std::string(name), tags, tags, may_have_results});
  });
  for (auto& agent : agents) state_.record(now_, state::event(std::move(agent)));

  Tags stores;
  for (const auto& [name, tool] : policy.tools) {
    if (!tool.store.empty()) stores.add(tool.store);
  }
  for (const auto& store : stores)
    state_.record(now_, state::event(fb::StoreExposedT{.store = store, .tags = tags}));
}

}  // namespace sealbus::recovery
