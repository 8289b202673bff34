#include "core/retention.hpp"

#include <fmt/format.h>

#include "core/backlog.hpp"
#include "state/recalls.hpp"
#include "wire/runs.hpp"

namespace sealbus::core {
namespace {

using namespace std::chrono_literals;
using state::entry_after;

constexpr Duration step_interval = 1s;
/// However full the log is, a message stays long enough to be delivered and answered.
constexpr Duration least_age = 1s;
constexpr std::size_t step_entries = 512;
constexpr std::size_t step_bytes = 4 * limits::mib;

Time time_of(const wire::Buffer& entry) { return time_at(entry.root<fb::Entry>().time()); }

/// One end of what is retained: the oldest entry that is still there, or that still has its payloads.
struct Brink {
  Brink(state::Log& source, Id first) : log(source), id(first), entry(log.entry(id)) {}

  void advance() {
    id = state::successor_of(id, entry.value().root<fb::Entry>());
    entry = log.entry(id);
  }
  [[nodiscard]] bool is_older(std::optional<Duration> age, Time now) const {
    return entry && age && time_of(*entry) <= now - *age;
  }

  state::Log& log;
  Id id;
  std::optional<wire::Buffer> entry;
};

/// Works out one step, and changes nothing.
class Plan {
 public:
  explicit Plan(Context& context) : context_(context) {
    while (!is_full() && take_next()) ++entries_;
  }

  [[nodiscard]] bool is_full() const { return entries_ >= step_entries || bytes_ >= step_bytes; }
  /// Each step is an entry itself, and an idle bus should not go on trimming those.
  [[nodiscard]] bool is_worthwhile() const { return removes_something_ || is_full(); }
  [[nodiscard]] fb::ExpiredT event() const {
    fb::ExpiredT step{.payloads_before = raw(payloads_.id), .entries_before = raw(lineage_.id)};
    step.link.assign(link_.begin(), link_.end());
    return step;
  }

  std::vector<std::pair<Id, wire::Buffer>> trimmed;
  Backlog::Owed lapsed;
  std::string waits_for;

 private:
  bool take_next() {
    // Lineage is worth more than payloads, but may not crowd out the newest: it gets half of the room.
    const bool is_too_large = rules_.max_bytes && weight_.lineage + weight_.payloads > *rules_.max_bytes;
    const bool trims = lineage_.is_older(rules_.lineage, context_.now) ||
                       (is_too_large && weight_.lineage > *rules_.max_bytes / 2);
    if (trims && lineage_.id < payloads_.id) return trim();
    const bool expires = trims || is_too_large || payloads_.is_older(rules_.payloads, context_.now);
    return expires && payloads_.is_older(least_age, context_.now) && expire();
  }

  bool trim() {
    const auto& entry = lineage_.entry.value();
    link_ = state_.chain.follow(link_, lineage_.id, entry.bytes());
    const auto bytes = state::weight_of(entry.bytes()).lineage;
    weight_.lineage -= std::min(weight_.lineage, bytes);
    bytes_ += bytes;
    removes_something_ = removes_something_ || entry.root<fb::Entry>().event_type() != fb::Event::Expired;
    trimmed.emplace_back(lineage_.id, entry);
    lineage_.advance();
    return true;
  }

  bool expire() {
    const auto& entry = payloads_.entry.value();
    if (entry.root<fb::Entry>().event_type() == fb::Event::Published) {
      const state::Tree tree(payloads_.id, entry);
      if (has_open_command(tree) || keeps_backlog(tree)) return false;
      removes_something_ = true;
    }
    const auto weight = state::weight_of(entry.bytes());
    weight_.payloads -= std::min(weight_.payloads, weight.payloads);
    bytes_ += weight.lineage + weight.payloads;
    payloads_.advance();
    return true;
  }

  bool has_open_command(const state::Tree& tree) {
    for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
      const Id id = tree.id() + leaf;
      if (tree.header(leaf).type() != Type::system_command || state_.views.open_calls.find(id) == nullptr)
        continue;
      waits_for = fmt::format("command {}, which is {}", raw(id),
                              fb::EnumNameStage(state_.views.calls.find(id)->stage));
      return true;
    }
    return false;
  }

  bool keeps_backlog(const state::Tree& tree) {
    if (!backlog_) backlog_.emplace(context_);
    for (const auto& [queue, runs] : backlog_->owed(tree)) {
      if (const Id kept = rules_.drops_backlog ? Id::none : first_not_recalled(runs); kept != Id::none) {
        waits_for = fmt::format("{} to take message {}", backlog_->name_of(queue), raw(kept));
        return true;
      }
      lapsed[queue].insert(lapsed[queue].end(), runs.begin(), runs.end());
    }
    return false;
  }

  /// Nobody can take a recalled message, so to wait for that would stop retention for good.
  Id first_not_recalled(const wire::Runs& messages) {
    Id first = Id::none;
    wire::for_each_id(messages, [&](Id id) {
      if (first == Id::none && state::recall_behind(state_.log.at(id).ruling()) == Id::none) first = id;
    });
    return first;
  }

  Context& context_;
  state::State& state_ = context_.state;
  const policy::Retention& rules_ = context_.policy->retention;
  state::Weight weight_ = retained_weight(state_);
  Brink lineage_{state_.log, state_.log.horizon.first_entry()};
  Brink payloads_{state_.log, state_.log.horizon.first_payload()};
  Digest link_ = state_.log.horizon.link();
  std::optional<Backlog> backlog_;
  std::size_t entries_ = 0;
  std::size_t bytes_ = 0;
  bool removes_something_ = false;
};

/// The policy, a session's scope and a stream's owner are read from their entries.
class Uses {
 public:
  Uses(state::State& state, const Switchboard& switchboard, Id horizon, Time reached)
      : state_(state), horizon_(horizon), reached_(reached) {
    for (const auto& [id, link] : switchboard.links()) streams_.insert(link.stream);
    for (const auto& [id, feed] : switchboard.feeds()) streams_.insert(Id{id.first});
  }

  bool needs(Id id, const fb::Entry& entry) {
    if (entry.event_type() == fb::Event::PolicyLoaded) return state_.views.policy.find()->id == raw(id);
    if (entry.event_type() == fb::Event::StreamOpened) return is_live(id);
    if (const auto* declared = entry.event_as_ToolDeclared()) return is_live(Id{declared->stream()});
    const auto* opened = entry.event_as_SessionOpened();
    // Until the horizon passes its end, there may be messages of the session.
    return opened != nullptr && state_.views.sessions.find(opened->session()) != nullptr &&
           time_at(opened->expires()) > reached_;
  }

 private:
  bool is_live(Id stream) {
    if (streams_.contains(stream)) return true;
    const auto last = state_.indexes.last_tree_of(stream);
    return last && last->first >= horizon_;
  }

  state::State& state_;
  Id horizon_;
  Time reached_;
  std::unordered_set<Id> streams_;
};

}  // namespace

state::Weight retained_weight(state::State& state) {
  const auto& [lineage, payloads] = state.chain.weight();
  const auto& freed = state.log.horizon.row();
  return {lineage - std::min(lineage, freed.lineage_bytes),
          payloads - std::min(payloads, freed.payload_bytes)};
}

bool Retention::advance() {
  if (!context_.policy->retention.is_set()) {
    context_.retention_waits_for.clear();
    return false;
  }
  if (!has_more_ && std::chrono::abs(context_.now - last_step_) < step_interval) return false;
  last_step_ = context_.now;

  Plan plan(context_);
  context_.retention_waits_for = plan.waits_for;
  has_more_ = plan.is_full();
  if (!plan.is_worthwhile()) return false;
  auto step = plan.event();
  if (!plan.trimmed.empty()) sort_out(step, plan.trimmed);
  record_lapses(context_, std::move(plan.lapsed));
  context_.record(std::move(step));
  // The step may have trimmed the last checkpoint.
  context_.state.chain.sign(context_.now);
  return has_more_;
}

void Retention::sort_out(fb::ExpiredT& step, const std::vector<std::pair<Id, wire::Buffer>>& trimmed) {
  Uses uses(context_.state, switchboard_, Id{step.entries_before}, time_of(trimmed.back().second));
  for (const auto& [id, entry] : trimmed) {
    if (uses.needs(id, entry.root<fb::Entry>())) step.kept.push_back(raw(id));
  }
  const auto kept = context_.state.log.kept(next_kept_, step_entries);
  for (const auto& [id, entry] : kept) {
    if (!uses.needs(id, entry.root<fb::Entry>())) step.released.push_back(raw(id));
  }
  next_kept_ = kept.size() == step_entries ? entry_after(kept.back().first) : Id::none;
}

}  // namespace sealbus::core
