#include "core/topics.hpp"

#include <fmt/format.h>

#include "policy/permissions.hpp"

namespace sealbus::core {

Topics::Topics(Context& context) : context_(context) {
  context_.state.views.queues.scan([&](std::string_view key, const fb::QueueT& queue) {
    if (!queue.group.empty())
      groups_[state::key_of(queue.role, queue.group, queue.pattern)] = state::last_id(key);
  });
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

Result<Id> Topics::queue_for(const policy::Role& role, state::FeedId feed, const fb::Subscribe& request,
                             Id current) {
  const std::string pattern(wire::view(request.pattern()));
  const std::string group(wire::view(request.group()));
  if (!is_pattern(pattern)) return code::invalid_input("The pattern is not valid.", std::string(topic_rule));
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

  const Id queue = context_.record(
      fb::QueueOpenedT{.role = role.name,
                       .group = group,
                       .pattern = pattern,
                       .owner = group.empty() ? state::holder_of(feed) : fb::Holder(),
                       .cursor = request.from() != 0 ? request.from() : raw(context_.state.log.next())});
  if (!group.empty()) groups_[key] = queue;
  return queue;
}

std::optional<Denial> Topics::check(const Feed& feed, const policy::Role& role) {
  const auto& queue = *context_.state.views.queues.find(feed.queue);
  if (queue.role != role.name) {
    return code::topic_not_granted(fmt::format("The subscription was made under role {}.", queue.role),
                                   "Subscribe again.");
  }
  return policy::check_subscribe(role, queue.pattern);
}

void Topics::join(Feed& feed) {
  auto [line, is_new] = lines_.try_emplace(feed.queue, context_, feed.queue);
  if (is_new) index_.add(line->second.pattern(), &line->second);
  line->second.members.push_back(&feed);
}

void Topics::leave(Feed& feed) {
  auto& line = lines_.at(feed.queue);
  std::erase(line.members, &feed);
  if (!line.members.empty()) return;
  line.save_place();
  index_.remove(line.pattern(), &line);
  lines_.erase(feed.queue);
  restless_.erase(feed.queue);
}

void Topics::settle(Feed& feed, Settlement settlement) {
  const bool returns = !settlement.failed.empty() || settlement.rest != fb::Rest::stays;
  const bool has_leases = !context_.state.views.queues.find(feed.queue)->leases.empty();
  if (has_leases && (returns || !settlement.done.empty())) {
    context_.record(fb::SettledT{{},
                                 raw(feed.queue),
                                 state::holder_of(feed.id),
                                 std::move(settlement.done),
                                 std::move(settlement.failed),
                                 std::move(settlement.kept),
                                 settlement.rest});
  }
  if (const auto line = lines_.find(feed.queue); line != lines_.end()) {
    if (returns) line->second.expect_returns();
    restless_.insert(feed.queue);
  } else {
    // The message may have killed the last member.
    bury_hopeless(context_, feed.queue);
  }
}

void Topics::end(Feed& feed) {
  if (context_.state.views.queues.find(feed.queue)->group.empty()) {
    context_.record(fb::QueueClosedT{.queue = raw(feed.queue)});
  }
}

void Topics::match(std::string_view topic, std::vector<Line*>& lines) const {
  lines.clear();
  index_.match(topic, lines);
  std::erase_if(lines, [&](const Line* line) { return !line->may_hear(topic); });
}

bool Topics::has_listener(std::string_view topic) const {
  std::vector<Line*> lines;
  match(topic, lines);
  return !lines.empty();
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

bool Topics::pump() {
  std::erase_if(restless_, [&](Id queue) { return !lines_.at(queue).pump(); });
  return !restless_.empty();
}

}  // namespace sealbus::core
