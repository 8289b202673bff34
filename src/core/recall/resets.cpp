#include "core/recall/resets.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "state/provenance.hpp"

namespace sealbus::core {
namespace {

/// A client that held the others up may have left.
constexpr Duration look_interval = std::chrono::milliseconds(250);
/// An agent that was this busy since its reset began is asked again instead.
constexpr std::size_t most_entries_kept = 4096;

/// What an agent has learnt since its reset began, which the clearing must not take from it.
class Learning {
 public:
  Learning(state::State& state, const std::string& agent, Id began) : handed_{.agent = agent} {
    state.indexes.handovers_before(agent, state.log.next(), [&](Id id) {
      if (id > began) add_handover(state.log.entry(id).value());
      return id > began && ++entries_ <= most_entries_kept;
    });
    state.indexes.sent_since(agent, began, [&](const state::Sent& sent) {
      add_admissions(state.log.tree(sent.tree));
      return ++entries_ <= most_entries_kept;
    });
  }

  [[nodiscard]] bool is_complete() const { return entries_ <= most_entries_kept; }

  /// As a new hand-over, so that exposure, traces and later recalls all see it after the clearing.
  void record(Context& context) {
    for (const auto runs : all_runs) handed_.*runs = wire::normalized(std::move(handed_.*runs));
    if (!handed_.read.empty() || !handed_.withheld.empty()) context.record(handed_);
    for (const auto& [place, message] : admitted_) {
      context.record(fb::ExposedT{{}, place.first, raw(message), handed_.agent, raw(place.second)});
    }
  }

 private:
  static constexpr std::array all_runs = {&fb::HandedT::read, &fb::HandedT::withheld,
                                          &fb::HandedT::attachments_read, &fb::HandedT::attachments_withheld};

  void add_handover(const wire::Buffer& entry) {
    fb::HandedT one;
    entry.root<fb::Entry>().event_as_Handed()->UnPackTo(&one);
    for (const auto runs : all_runs) std::ranges::copy(one.*runs, std::back_inserter(handed_.*runs));
  }

  /// A declared tag or source tells of something that it read off the bus.
  void add_admissions(const state::TreePtr& tree) {
    for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) {
      const state::Logged message{tree, leaf};
      if (message.header().source().empty() && message.header().tag_count() == 0) continue;
      for (const auto& tag : message.ruling().taint) {
        if (state::introductions(message, tag).empty()) continue;
        admitted_.try_emplace({tag, message.ruling().session}, message.id());
      }
    }
  }

  fb::HandedT handed_;
  std::map<std::pair<std::string, Id>, Id> admitted_;
  std::size_t entries_ = 0;
};

[[noreturn]] void not_asked(std::string reason) {
  throw Error(code::reset_not_asked(std::move(reason), "An operator asks with `sealbus recall recover`."));
}

}  // namespace

bool Resets::is_asked(const std::string& agent) const {
  return context_.state.views.agents.find(agent)->reset_asked != 0;
}

Resets::Stage Resets::stage_of(const Link& link) const {
  const auto attempt = attempts_.find(link.agent);
  if (attempt == attempts_.end()) return Stage::waiting;
  const auto stream = attempt->second.streams.find(link.stream);
  return stream != attempt->second.streams.end() ? stream->second : Stage::waiting;
}

void Resets::ask(std::vector<std::string> agents) {
  if (agents.empty()) return;
  const std::set<std::string> asked(agents.begin(), agents.end());
  for (const auto& agent : asked) attempts_.erase(agent);
  context_.record(fb::ResetAskedT{.agents = std::move(agents)});
  for (const auto& [id, link] : switchboard_.links()) {
    if (asked.contains(link.agent)) prompt(link);
  }
}

void Resets::prompt(const Link& link) {
  if (!link.can_reset || !is_asked(link.agent) || stage_of(link) == Stage::done) return;
  wire::Builder builder(64);
  context_.send(link.id, builder, fb::CreateReset(builder));
}

void Resets::on_offer(Link& link) {
  link.can_reset = true;
  prompt(link);
}

// It was away while the agent's other clients reset, and its model still knows what they forgot.
void Resets::on_resumed(const Link& link) {
  const auto& agent = *context_.state.views.agents.find(link.agent);
  if (agent.forgotten.empty() || raw(link.stream) > agent.cleared ||
      std::ranges::count(agent.reset_streams, raw(link.stream)) > 0) {
    return;
  }
  attempts_.erase(link.agent);
  context_.record(fb::ResetUndoneT{.agent = link.agent});
  for (const auto& [id, other] : switchboard_.links()) {
    if (other.agent == link.agent) prompt(other);
  }
}

void Resets::check_may_begin(const Link& link) const {
  if (is_asked(link.agent) && stage_of(link) != Stage::done) return;
  not_asked(fmt::format("Nobody is waiting for this client of {} to reset.", link.agent));
}

void Resets::check_has_begun(const Link& link) const {
  if (is_asked(link.agent) && stage_of(link) == Stage::begun) return;
  not_asked(fmt::format("This client of {} has no reset under way.", link.agent));
}

void Resets::begin(const Link& link, Id order) {
  auto& attempt = attempts_.try_emplace(link.agent, Attempt{order}).first->second;
  attempt.streams[link.stream] = Stage::begun;
}

void Resets::finish(const Link& link, bool has_failed) {
  attempts_.at(link.agent).streams[link.stream] = has_failed ? Stage::failed : Stage::done;
  has_news_ = true;
}

std::map<std::string, std::string_view> Resets::progress() const {
  std::map<std::string, std::string_view> states;
  for (const auto& [id, link] : switchboard_.links()) {
    if (!is_asked(link.agent)) continue;
    auto& state = states.try_emplace(link.agent, "resetting").first->second;
    if (stage_of(link) == Stage::failed) {
      state = "failed";
    } else if (!link.can_reset && stage_of(link) == Stage::waiting && state != "failed") {
      state = "no_hook";
    }
  }
  return states;
}

void Resets::advance() {
  if (attempts_.empty()) return;
  if (!std::exchange(has_news_, false) && std::chrono::abs(context_.now - last_look_) < look_interval) return;
  last_look_ = context_.now;
  std::erase_if(attempts_, [&](const auto& attempt) { return !is_asked(attempt.first); });

  std::set<std::string> ready;
  for (const auto& [agent, attempt] : attempts_) {
    const auto is_done = [](const auto& stream) { return stream.second == Stage::done; };
    if (std::ranges::any_of(attempt.streams, is_done)) ready.insert(agent);
  }
  for (const auto& [id, link] : switchboard_.links()) {
    if (stage_of(link) != Stage::done) ready.erase(link.agent);
  }
  for (const auto& agent : ready) clear(agent, attempts_.extract(agent).mapped());
}

void Resets::clear(const std::string& agent, const Attempt& attempt) {
  Learning learning(context_.state, agent, attempt.began);
  if (!learning.is_complete()) return ask({agent});
  fb::AgentClearedT cleared{.agent = agent};
  for (const auto& [stream, stage] : attempt.streams) {
    if (stage == Stage::done) cleared.streams.push_back(raw(stream));
  }
  context_.record(std::move(cleared));
  learning.record(context_);
}

}  // namespace sealbus::core
