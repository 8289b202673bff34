#include "core/recall/recaller.hpp"

#include <algorithm>

#include "core/recall/blocking.hpp"
#include "core/watch/violations.hpp"
#include "lineage/survey.hpp"
#include "state/content.hpp"
#include "state/exposure.hpp"
#include "state/recalls.hpp"
#include "wire/runs.hpp"

namespace sealbus::core {
namespace {

/// A few milliseconds of a round.
constexpr std::size_t effort_per_step = 4096;
/// How long a recall may keep every command waiting.
constexpr Duration longest_standstill = std::chrono::seconds(5);

/// More than it takes to survey the entries from this one on, so that no traffic can outrun a survey.
std::size_t effort_for_entries(state::Log& log, Id first) {
  std::size_t effort = 0;
  for (Id id = first; id < log.next();) {
    const auto entry = log.entry(id).value();
    effort += 64 + entry.bytes().size() / 8;
    id = state::successor_of(id, entry.root<fb::Entry>());
  }
  return effort;
}

}  // namespace

/// One recall's survey, whose findings become events.
class Recaller::Tagging final : lineage::Survey::Findings {
 public:
  Tagging(Context& context, const fb::RecallOpenedT& terms)
      : context_(context),
        policy_(context.policy),
        recall_(Id{terms.recall}),
        tag_(state::recall_tag(recall_)),
        log_end_(context.state.log.next()),
        survey_(context.state, *policy_, terms, *this) {}

  /// True once all is tagged.
  bool step() {
    const bool is_done = survey_.advance(effort_per_step + effort_for_entries(context_.state.log, log_end_));
    record_findings();
    log_end_ = context_.state.log.next();
    return is_done;
  }

  [[nodiscard]] bool is_young() const { return std::chrono::abs(context_.now - began_) < longest_standstill; }

  /// Only at the end, so that a survey that starts again counts nothing twice.
  void report_breaches() {
    for (const auto& [who, breach] : breaches_) report_violation(context_, breach);
  }

 private:
  struct Reading {
    std::string agent;
    Id session;
    Id moment;
    Id message;
  };

  void on_root(const state::Logged& root) override {
    if (first_root_ == Id::none) first_root_ = root.id();
  }

  bool visit(const state::Logged& message, const std::vector<lineage::Holding>& /*holdings*/) override {
    if (!known_.contains(message.id())) wire::append(carried_, message.id());
    return true;
  }

  void on_known(Id message) override {
    known_.insert(message);
    wire::append(own_, message);
  }

  void on_remembered(const std::string& agent, Id moment, const state::Logged& message) override {
    readings_.push_back({agent, message.ruling().session, moment, message.id()});
  }

  void on_dispatched(const state::Logged& command, const fb::DispatchedT& terms, Id moment) override {
    if (!terms.store.empty()) writings_.emplace_back(command.id(), moment);
    const auto* tool = context_.policy->tool(command.header().subject());
    if (tool == nullptr || !tool->egress || !counted_.insert(command.id())) return;
    const fb::AlertRaisedT none{.kind = fb::AlertKind::breach,
                                .agent = command.sender(),
                                .tool = tool->name,
                                .stem = fb::Stem::external,
                                .input = raw(first_root_),
                                .count = 0};
    auto& breach = breaches_.try_emplace({none.agent, none.tool}, none).first->second;
    if (++breach.count <= limits::alert_messages) breach.messages.push_back(raw(command.id()));
  }

  void record_findings() {
    if (!own_.empty() || !carried_.empty()) {
      context_.record(fb::TaggedT{.tags = {tag_},
                                  .messages = wire::normalized(std::exchange(own_, {})),
                                  .carried = wire::normalized(std::exchange(carried_, {})),
                                  .by = raw(recall_)});
    }
    auto& views = context_.state.views;
    for (const auto& [agent, session, moment, message] : std::exchange(readings_, {})) {
      if (moment < Id{views.agents.find(agent)->cleared} || state::is_exposed(views, agent, session, tag_))
        continue;
      context_.record(
          fb::ExposedT{.tag = tag_, .message = raw(message), .agent = agent, .session = raw(session)});
    }
    for (const auto& [command, moment] : std::exchange(writings_, {})) {
      const auto& terms = *views.calls.find(command)->dispatch;
      if (moment < survey_.records().store_cleared(terms.store, context_.state.log.next()) ||
          state::is_stored(views, terms.store, terms.store_key, tag_)) {
        continue;
      }
      context_.record(fb::ExposedT{.tag = tag_, .message = raw(command)});
    }
  }

  Context& context_;
  std::shared_ptr<const policy::Policy> policy_;
  Id recall_;
  std::string tag_;
  Time began_ = context_.now;
  Id log_end_;
  lineage::IdSet known_;
  Id first_root_ = Id::none;
  lineage::IdSet counted_;
  /// By agent and tool.
  std::map<std::pair<std::string, std::string>, fb::AlertRaisedT> breaches_;

  // What has been found in this step.
  wire::Runs own_;
  wire::Runs carried_;
  std::vector<Reading> readings_;
  /// Commands that touched a store, and when.
  std::vector<std::pair<Id, Id>> writings_;

  // Last, because it reports its first finding at once.
  lineage::Survey survey_;
};

Recaller::Recaller(Context& context, Dispatcher& dispatcher) : context_(context), dispatcher_(dispatcher) {
  std::vector<fb::RecallOpenedT> unfinished;
  context_.state.views.recalls.scan([&](std::string_view /*key*/, const fb::RecallT& recall) {
    if (recall.stage == fb::RecallStage::tagging) unfinished.push_back(*recall.terms);
  });
  for (const auto& terms : unfinished)
    tagging_[Id{terms.recall}] = std::make_unique<Tagging>(context_, terms);
}

Recaller::~Recaller() = default;

void Recaller::open(const fb::RecallOpenedT& terms) {
  context_.record(terms);
  tagging_[Id{terms.recall}] = std::make_unique<Tagging>(context_, terms);
}

void Recaller::lift(Id recall) {
  tagging_.erase(recall);
  context_.record(fb::RecallLiftedT{.recall = raw(recall)});
  context_.sidings_may_move = true;
}

bool Recaller::delays(std::string_view tool) const {
  if (tagging_.empty()) return false;
  const auto* rules = context_.policy->tool(tool);
  return (rules != nullptr && rules->egress) ||
         std::ranges::any_of(tagging_, [](const auto& recall) { return recall.second->is_young(); });
}

bool Recaller::advance() {
  if (!tagging_.empty()) tag_some();
  return !tagging_.empty();
}

// They take turns, so that a small recall does not wait for a large one.
void Recaller::tag_some() {
  auto next = tagging_.upper_bound(last_served_);
  if (next == tagging_.end()) next = tagging_.begin();
  last_served_ = next->first;
  if (!next->second->step()) return;
  next->second->report_breaches();
  tagging_.erase(next);
  auto cancelled =
      dispatcher_.cancel([&](const state::Logged& command) { return check_recalls(context_, command); });
  context_.record(fb::RecallAppliedT{.recall = raw(last_served_), .cancelled = std::move(cancelled)});
}

}  // namespace sealbus::core
