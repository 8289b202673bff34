#include "audit/trail/walk.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "core/control.hpp"
#include "state/zones.hpp"

namespace sealbus::audit::trail {
namespace {

using Visit = std::function<void(const Occurrence&)>;

/// Returns the id from which to go on.
Id visit_entry(const Walk& walk, state::Log& log, Id from, Id policy, const Visit& visit) {
  const Id id = state::entry_of(from);
  const auto stored = log.entry(id);
  if (!stored) return state::entry_after(id);
  const auto& entry = stored->root<fb::Entry>();
  const Time time = time_at(entry.time());
  if (!walk.period.contains(time)) return state::entry_after(id);

  if (entry.event_type() == fb::Event::Published) {
    for (state::Logged message{log.tree(id), state::leaf_of(from)}; message.leaf < message.tree->size();
         ++message.leaf) {
      if (message.id() >= walk.to) return walk.to;
      visit({message.id(), time, policy, &message});
      if (walk.has_enough()) return message.id() + 1;
    }
  } else if (from == id) {
    const Occurrence event{
        id, time, policy, nullptr, entry.event_as_Refused(), entry.event_as_EpochStarted()};
    if (event.refused != nullptr || event.epoch != nullptr || id == policy) visit(event);
  }
  return state::entry_after(id);
}

}  // namespace

RowKind Occurrence::kind() const {
  if (epoch != nullptr) return RowKind::epoch;
  if (message == nullptr) return refused != nullptr ? RowKind::refusal : RowKind::policy;
  const auto header = message->header();
  if (header.type() == Type::system_command) return RowKind::command;
  if (header.type() != Type::control) return RowKind::message;
  // A backup's snapshot changes nothing, but it takes all the data along.
  const bool acts = core::find_verb(header.subject()).change != nullptr || header.subject() == "snapshot";
  return acts ? RowKind::act : RowKind::query;
}

std::string_view Occurrence::agent() const {
  if (message != nullptr) return message->sender();
  return refused != nullptr ? wire::view(refused->agent()) : broker_name;
}

state::Verdict Occurrence::verdict() const {
  if (message != nullptr) return message->ruling().verdict;
  return refused != nullptr ? state::Verdict::denied : state::Verdict::allowed;
}

Id Walk::run(Archive& archive, const Visit& visit) const {
  auto& state = archive.state;
  const Id end = std::min(to, state.log.next());
  Id next = std::max(from, state.log.horizon.first_entry());
  bool is_cut_short = false;
  state.indexes.zones_since(
      state::zone_of(from), period.since, period.until, [&](Id first, const fb::ZoneT& zone) {
        archive.check_stop();
        // Lets go of the rows that the visitor has looked up.
        state.views.flush();
        for (next = std::max(next, first); next < std::min(end, first + state::ids_per_zone);) {
          if (!with_routine && !state::is_notable(zone, next)) {
            next = state::entry_after(next);
            continue;
          }
          is_cut_short = has_enough();
          if (is_cut_short) return false;
          next = visit_entry(*this, state.log, next, state::policy_at(zone, next), visit);
        }
        return next < end;
      });
  return is_cut_short ? next : std::max(from, end);
}

Id policy_of(state::State& state, Id id) {
  const auto* zone = state.views.zones.find(state::zone_of(id));
  return zone != nullptr ? state::policy_at(*zone, id) : Id::none;
}

std::optional<state::Bodies> bodies_of(state::Log& log, const state::Logged& message) {
  if (log.horizon.is_erased(message.id())) return std::nullopt;
  return log.bodies(*message.tree);
}

std::optional<state::Logged> command_of(state::Log& log, const state::Logged& order) {
  const auto header = order.header();
  if (header.type() != Type::control || header.parents().size() != 1 || !order.ruling().has_true_parents())
    return std::nullopt;
  auto parent = log.message(header.answered());
  return parent && parent->header().type() == Type::system_command ? parent : std::nullopt;
}

}  // namespace sealbus::audit::trail
