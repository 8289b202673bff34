#include "core/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/cargo.hpp"
#include "core/commands.hpp"
#include "core/epochs.hpp"
#include "core/notices.hpp"
#include "core/pins.hpp"
#include "policy/permissions.hpp"
#include "state/calls.hpp"

namespace sealbus::core {

Dispatcher::Dispatcher(Context& context, Answers& answers)
    : context_(context), answers_(answers), started_(context.now) {
  std::vector<Id> open;
  context_.state.views.open_calls.scan(
      [&](std::string_view key, const fb::PointerT& /*empty*/) { open.push_back(state::last_id(key)); });
  for (const Id command : open) {
    if (state::predates_epoch(context_.state, command)) notify_caller(context_, command, outcome_forgotten());
    track(command);
  }
}

std::map<state::FeedId, std::string> Dispatcher::former_feeds() const {
  std::map<state::FeedId, std::string> feeds;
  for (const auto& [feed, commands] : running_) feeds[feed] = row(*commands.begin()).tool;
  return feeds;
}

std::optional<Denial> Dispatcher::check(const Feed& feed, const policy::Role& role) {
  return policy::check_execute(role, feed.tool);
}

void Dispatcher::join(Feed& feed) { workshops_[feed.tool].executors.push_back(&feed); }

void Dispatcher::leave(Feed& feed) {
  auto& workshop = workshops_[feed.tool];
  std::erase(workshop.executors, &feed);
  for (const auto& [turn, command] : workshop.queued) {
    if (sticky_stream(row(command)) == feed.id.first) sticky_checks_.emplace(context_.now, command);
  }
  std::erase_if(absent_, [&](const auto& entry) { return entry.second <= context_.now; });
  absent_[feed.id.first] = context_.now + limits::reconnect_grace;
}

void Dispatcher::settle(Feed& feed, Settlement settlement) {
  const auto running = running_.find(feed.id);
  if (running == running_.end()) return;
  for (const Id command : std::set(running->second)) {
    const bool given_up = wire::contains(settlement.done, command) ||
                          wire::contains(settlement.failed, command) ||
                          (settlement.rest != fb::Rest::stays && !wire::contains(settlement.kept, command));
    if (given_up && row(command).stage == fb::Stage::running) lose(command);
  }
}

void Dispatcher::end(Feed& /*feed*/) {}

bool Dispatcher::route(const state::TreePtr& tree) {
  bool has_calls = false;
  for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) {
    const auto header = tree->header(leaf);
    const auto verdict = tree->ruling(leaf).verdict;
    if (verdict == state::Verdict::denied) continue;
    has_calls = has_calls || header.type() == Type::system_command || header.is_reply();
    if (verdict == state::Verdict::joined) continue;
    if (header.type() == Type::system_command) track(tree->id() + leaf);
    if (verdict == state::Verdict::held) announce_hold(context_, {tree, leaf});
    if (header.is_reply()) {
      track(header.answered());
      answers_.deliver(header.answered());
    }
  }
  return has_calls;
}

void Dispatcher::track(Id command) {
  const auto& call = row(command);
  if (call.tool.empty()) return;
  const auto keep = [](auto& set, const auto& element, bool belongs) {
    belongs ? void(set.insert(element)) : void(set.erase(element));
  };
  const bool is_held = call.stage == fb::Stage::held;
  const bool is_queued = call.stage == fb::Stage::queued;
  auto& queued = workshops_[call.tool].queued;
  auto& waiting = waiting_[call.caller];
  waiting.held -= held_.size();
  waiting.queued -= queued.size();
  keep(held_, command, is_held);
  is_queued ? queued.add(command, call.caller) : queued.remove(command);
  waiting.held += held_.size();
  waiting.queued += queued.size();
  // A session expires no later than its ancestors.
  const auto due = call.session == 0
                       ? call.deadline
                       : std::min(call.deadline, context_.sessions.row(Id{call.session}).expires);
  keep(deadlines_, std::pair(time_at(due), command), is_held || is_queued);
  if (is_queued) backlogged_.insert(call.tool);
  if (is_queued && call.session != 0) sticky_checks_.emplace(context_.now, command);
  if (call.dispatch) {
    const auto feed = state::feed_of(call.dispatch->holder);
    keep(running_[feed], command, call.stage == fb::Stage::running);
    if (running_[feed].empty()) running_.erase(feed);
  }
}

void Dispatcher::fail(Id command, const Denial& denial) {
  // A command that was handed out once may have run, whatever stops its second attempt.
  const bool may_have_run = row(command).dispatches > 0;
  notify_caller(context_, command,
                may_have_run ? code::outcome_unknown(
                                   "The executor vanished during the call, so it may or may not have run.",
                                   "Check the tool's effects before you call again.")
                             : denial);
  track(command);
}

void Dispatcher::lose(Id command) {
  const auto& call = row(command);
  const auto* tool = context_.policy->tool(call.tool);
  if (tool == nullptr || !tool->idempotent || call.dispatches >= context_.policy->max_deliveries) {
    return fail(command, {});
  }
  context_.record(fb::RequeuedT{.command = raw(command)});
  track(command);
}

void Dispatcher::review() {
  for (const auto& [deadline, command] : std::set(deadlines_)) {
    if (row(command).stage == fb::Stage::answered) continue;
    if (const auto denial = context_.sessions.check_open(Id{row(command).session}, context_.now)) {
      fail(command, *denial);
    }
  }
}

void Dispatcher::stop_quarantined() {
  cancel([this](const state::Logged& command) { return check_quarantines(context_, command); });
}

wire::Runs Dispatcher::cancel(const std::function<std::optional<Denial>(const state::Logged&)>& check) {
  wire::Runs cancelled;
  for (const auto& [deadline, command] : std::set(deadlines_)) {
    if (row(command).stage == fb::Stage::answered) continue;
    if (const auto denial = check(context_.state.log.at(command))) {
      fail(command, *denial);
      wire::append(cancelled, command);
    }
  }
  return wire::normalized(std::move(cancelled));
}

void Dispatcher::expire() {
  while (!deadlines_.empty() && deadlines_.begin()->first <= context_.now) {
    const Id command = deadlines_.begin()->second;
    const auto& call = row(command);
    if (const auto ended = context_.sessions.check_open(Id{call.session}, context_.now)) {
      fail(command, *ended);
    } else if (call.stage == fb::Stage::held) {
      fail(command, code::approval_expired("Nobody approved the command in time, and it did not run.",
                                           "Call again to ask anew.",
                                           fmt::format("tools.{}.approval_ttl", call.tool)));
    } else if (const auto changed = check_pin(context_, call.tool)) {
      fail(command, *changed);
    } else if (state::epoch_of(context_.state).is_paused) {
      fail(command, paused_too_long());
    } else {
      fail(command,
           code::deadline_passed(
               fmt::format("No executor of {} took the command in time, and it did not run.", call.tool),
               how_to_serve(context_, call.tool)));
    }
  }
}

void Dispatcher::fail_stranded() {
  while (!sticky_checks_.empty() && sticky_checks_.begin()->first <= context_.now) {
    const Id command = sticky_checks_.extract(sticky_checks_.begin()).value().second;
    if (context_.state.log.horizon.is_trimmed(command)) continue;
    const auto& call = row(command);
    const auto stream = call.stage == fb::Stage::queued ? sticky_stream(call) : 0;
    const auto is_its_own = [&](const Feed* feed) { return feed->id.first == stream; };
    if (stream == 0 || std::ranges::any_of(workshops_[call.tool].executors, is_its_own)) continue;

    const auto absent = absent_.find(stream);
    const Time awaited_until = absent != absent_.end() ? absent->second : started_ + limits::restart_grace;
    if (context_.now < awaited_until) {
      sticky_checks_.emplace(awaited_until, command);
      continue;
    }
    fail(command,
         code::executor_lost("The executor that served this session is gone, and the command did not run.",
                             "Open a new session: what that executor remembered is lost.",
                             fmt::format("tools.{}.sticky", call.tool)));
  }
}

void Dispatcher::pump(const std::function<bool(std::string_view tool)>& must_wait) {
  expire();
  fail_stranded();
  if (backlogged_.empty() || state::epoch_of(context_.state).is_paused) return;
  std::erase_if(backlogged_, [&](const std::string& tool) {
    auto& workshop = workshops_[tool];
    if (!must_wait(tool)) pump(workshop);
    return workshop.queued.empty();
  });
}

std::uint64_t Dispatcher::sticky_stream(const fb::CallT& call) const {
  const auto* tool = context_.policy->tool(call.tool);
  if (call.session == 0 || tool == nullptr || !tool->sticky) return 0;
  const auto* use = state::find_use(context_.sessions.row(Id{call.session}), call.tool);
  return use != nullptr ? use->sticky_stream : 0;
}

void Dispatcher::pump(Workshop& workshop) {
  auto& executors = workshop.executors;
  const auto is_free = [this](const Feed* feed) {
    return feed->credit().messages > 0 && fits_pin(context_, feed->tool, feed->id.first);
  };
  for (auto next = workshop.queued.begin();
       next != workshop.queued.end() && std::ranges::any_of(executors, is_free);) {
    const auto place = *next++;
    const Id command = place.second;
    const auto stream = sticky_stream(row(command));
    const auto suits = [&](const Feed* feed) { return stream == 0 || feed->id.first == stream; };
    for (std::size_t asked = 0; asked < executors.size(); ++asked) {
      Feed* executor = executors[workshop.turn++ % executors.size()];
      if (is_free(executor) && suits(executor)) {
        workshop.queued.advance_to(place);
        dispatch(command, *executor);
        break;
      }
    }
  }
}

void Dispatcher::dispatch(Id command, Feed& executor) {
  const auto message = context_.state.log.at(command);
  auto released = release(context_, message);
  if (!released) return fail(command, released.denial());

  released->terms.executor = executor.link->agent;
  released->terms.holder = state::holder_of(executor.id);
  context_.record(std::move(released->terms));
  track(command);

  Cargo cargo(context_, {});
  cargo.add(message);
  wire::Builder builder(cargo.bytes());
  const auto goods = cargo.hand_over(builder, *executor.link);
  std::vector<wire::Offset<fb::PathGrant>> paths;
  for (const auto& [argument, path, root, is_store_key] : released->paths) {
    paths.push_back(fb::CreatePathGrant(builder, wire::pack(builder, argument), wire::pack(builder, path),
                                        wire::pack(builder, root), is_store_key));
  }
  const auto delivery = fb::CreateDelivery(builder, executor.id.second, goods, builder.CreateVector(paths));
  executor.spend(1, context_.send_goods(*executor.link, builder, delivery));
}

}  // namespace sealbus::core
