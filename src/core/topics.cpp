#include "core/topics.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "policy/permissions.hpp"

namespace sealbus::core {
namespace {
/// About how much of the log an idle screen has to search again after a restart.
constexpr std::uint64_t entries_between_saves = 4096;
}  // namespace

Topics::Topics(Context& context) : context_(context) {
  context_.state.views.queues.scan([&](std::string_view key, const fb::QueueT& queue) {
    if (queue.group.empty() || state::is_screen(queue)) return;
    groups_[state::key_of(queue.role, queue.group, queue.pattern)] = state::last_id(key);
    ++groups_made_[queue.creator];
  });
  auto& sidings = context_.state.sidings;
  for (auto queue = sidings.queue_from(Id::none); queue; queue = sidings.queue_from(*queue + 1)) {
    if (context_.state.views.queues.find(*queue) == nullptr) uncleared_.insert(*queue);
  }
  follow_policy();
}

void Topics::follow_policy() {
  save_screens();
  std::vector<Id> former;
  for (const auto& screen : state::screens(context_.state)) former.push_back(Id{screen->queue});
  align_screens(context_);
  for (const Id queue : former) {
    if (context_.state.views.queues.find(queue) != nullptr) continue;
    if (lines_.contains(queue)) close_line(queue);
    uncleared_.insert(queue);
  }
  // A screen's line stays open without members, so that it knows how much is waiting.
  for (const auto& screen : state::screens(context_.state))
    restless_.insert(open_line(Id{screen->queue}).queue());
}

void Topics::save_screens() {
  for (const auto& screen : state::screens(context_.state)) {
    if (const auto line = lines_.find(Id{screen->queue}); line != lines_.end()) line->second.save_place();
  }
  screens_saved_ = context_.state.log.next();
}

std::map<state::FeedId, Id> Topics::former_feeds() {
  std::map<state::FeedId, Id> feeds;
  context_.state.views.queues.scan([&](std::string_view key, const fb::QueueT& queue) {
    if (queue.group.empty()) feeds[state::feed_of(queue.owner)] = state::last_id(key);
    for (const auto& lease : queue.leases) {
      if (!state::is_waiting(lease)) feeds[state::feed_of(lease.holder())] = state::last_id(key);
    }
  });
  return feeds;
}

Result<Id> Topics::queue_for(const Account& account, const policy::Role& role, state::FeedId feed,
                             const fb::Subscribe& request, Id current) {
  const std::string pattern(wire::view(request.pattern()));
  const std::string group(wire::view(request.group()));
  if (!is_pattern(pattern)) return code::invalid_input("The pattern is not valid.", std::string(topic_rule));
  if (request.screen()) {
    if (auto denial = policy::check_screen(role, pattern)) return *denial;
    return find_screen(context_.state, role.name, pattern);
  }
  if (!group.empty() && !is_name(group))
    return code::invalid_input("The group's name is not valid.", std::string(name_rule));
  if (auto denial = policy::check_subscribe(role, pattern)) return *denial;

  const auto* had = context_.state.views.queues.find(current);
  if (had != nullptr && had->role == role.name && had->group == group && had->pattern == pattern)
    return current;
  const auto key = state::key_of(role.name, group, pattern);
  if (const auto known = groups_.find(key); known != groups_.end()) return known->second;
  if (Id{request.from()} > context_.state.log.next()) {
    return code::invalid_input(
        fmt::format("A subscription cannot start at {}, beyond the end of the log.", request.from()),
        "Start from the id of a message, from the start, or with new messages.");
  }

  if (!group.empty() && groups_made_[account.agent] >= account.limits.groups) {
    return over_quota(account.agent, account.limits.groups, "groups", "groups",
                      "Have an operator run `sealbus groups remove`");
  }

  const Id queue = context_.record(
      fb::QueueOpenedT{.role = role.name,
                       .group = group,
                       .pattern = pattern,
                       .owner = group.empty() ? state::holder_of(feed) : fb::Holder(),
                       .cursor = request.from() != 0 ? request.from() : raw(context_.state.log.next()),
                       .creator = group.empty() ? "" : account.agent});
  if (group.empty()) return queue;
  ++groups_made_[account.agent];
  return groups_[key] = queue;
}

void Topics::remove_group(Id queue) {
  const auto& row = *context_.state.views.queues.find(queue);
  groups_.erase(state::key_of(row.role, row.group, row.pattern));
  --groups_made_[row.creator];
  context_.record(fb::QueueClosedT{.queue = raw(queue)});
  uncleared_.insert(queue);
}

std::optional<Denial> Topics::check(const Feed& feed, const policy::Role& role) {
  const auto& queue = *context_.state.views.queues.find(feed.queue);
  if (queue.role != role.name) {
    return code::topic_not_granted(fmt::format("The subscription was made under role {}.", queue.role),
                                   "Subscribe again.");
  }
  return state::is_screen(queue) ? policy::check_screen(role, queue.pattern)
                                 : policy::check_subscribe(role, queue.pattern);
}

Line& Topics::open_line(Id queue) {
  auto [line, is_new] = lines_.try_emplace(queue, context_, queue);
  if (is_new) index_.add(line->second.pattern(), &line->second);
  return line->second;
}

void Topics::close_line(Id queue) {
  auto& line = lines_.at(queue);
  index_.remove(line.pattern(), &line);
  lines_.erase(queue);
  restless_.erase(queue);
  holding_.erase(queue);
}

void Topics::join(Feed& feed) { open_line(feed.queue).members.push_back(&feed); }

void Topics::leave(Feed& feed) {
  auto& line = lines_.at(feed.queue);
  std::erase(line.members, &feed);
  context_.accounts.hold(*feed.link->account, feed.held, {});
  if (!line.members.empty() || line.is_screen()) return;
  line.save_place();
  close_line(feed.queue);
}

void Topics::settle(Feed& feed, Settlement settlement) {
  const auto* queue = context_.state.views.queues.find(feed.queue);
  // The policy may have ended a screen while its screener was away.
  if (queue == nullptr) return;
  // Only a signed verdict passes a message. To finish with one in any other way is to fail.
  if (state::is_screen(*queue))
    settlement.failed = wire::normalized(settlement.failed, std::exchange(settlement.done, {}));
  // A quarantined agent must not sit on its group's messages, or spend their deliveries.
  if (feed.is_paused) settlement = {.done = std::move(settlement.done), .rest = fb::Rest::returned};
  const bool returns = !settlement.failed.empty() || settlement.rest != fb::Rest::stays;
  if (!queue->leases.empty() && (returns || !settlement.done.empty())) {
    context_.record(fb::SettledT{{},
                                 raw(feed.queue),
                                 state::holder_of(feed.id),
                                 std::move(settlement.done),
                                 std::move(settlement.failed),
                                 std::move(settlement.kept),
                                 settlement.rest});
  }
  count_held(context_, feed, *queue);
  if (const auto line = lines_.find(feed.queue); line != lines_.end()) {
    if (returns) line->second.expect_returns();
    restless_.insert(feed.queue);
  } else {
    // The message may have killed the last member.
    bury_hopeless(context_, feed.queue);
  }
}

void Topics::end(Feed& feed) {
  const auto* queue = context_.state.views.queues.find(feed.queue);
  if (queue == nullptr || !queue->group.empty()) return;
  context_.record(fb::QueueClosedT{.queue = raw(feed.queue)});
  uncleared_.insert(feed.queue);
}

void Topics::match(std::string_view topic, std::vector<Line*>& lines) const {
  lines.clear();
  index_.match(topic, lines);
  std::erase_if(lines, [&](const Line* line) { return !line->may_hear(topic); });
}

bool Topics::has_listener(std::string_view topic) const {
  std::vector<Line*> lines;
  match(topic, lines);
  return std::ranges::any_of(lines,
                             [](const Line* line) { return !line->is_screen() && line->listeners() > 0; });
}

void Topics::route(const state::Tree& tree) {
  std::vector<Line*> lines;
  std::string_view matched;
  for (wire::Leaf leaf = 0; leaf < tree.size(); ++leaf) {
    if (!tree.is_routed(leaf)) continue;
    const auto topic = tree.header(leaf).subject();
    if (std::exchange(matched, topic) != topic) {
      match(topic, lines);
      for (const Line* line : lines) restless_.insert(line->queue());
      std::erase_if(lines, [](const Line* line) { return line->is_behind(); });
    }
    for (Line* line : lines) line->offer(tree.id() + leaf);
  }
}

void Topics::review() {
  for (auto& [queue, line] : lines_) {
    line.expect_returns();
    restless_.insert(queue);
  }
}

void Topics::pump_lines() {
  std::vector<Line*> lines;
  lines.reserve(restless_.size());
  for (const Id queue : restless_) lines.push_back(&lines_.at(queue));
  if (lines.size() > 1) std::ranges::stable_sort(lines, {}, &Line::last_pumped);
  ++rounds_;
  for (Line* line : lines) {
    if (!line->members.empty() && !context_.accounts.take_turn(*line->members.front()->link->account))
      continue;
    line->last_pumped = rounds_;
    if (!line->pump()) restless_.erase(line->queue());
    line->is_holding() ? void(holding_.insert(line->queue())) : void(holding_.erase(line->queue()));
  }
}

bool Topics::pump() {
  if (std::exchange(context_.sidings_may_move, false)) {
    for (const Id queue : holding_) lines_.at(queue).expect_movement();
    restless_.insert(holding_.begin(), holding_.end());
  }
  pump_lines();
  std::erase_if(uncleared_, [&](Id queue) { return context_.state.sidings.queue_from(queue) != queue; });
  if (!uncleared_.empty()) context_.record(fb::QueueClosedT{.queue = raw(*uncleared_.begin())});
  if (context_.state.log.next() >= screens_saved_ + entries_between_saves * state::ids_per_entry)
    save_screens();
  return !restless_.empty() || !uncleared_.empty() || context_.sidings_may_move;
}

}  // namespace sealbus::core
