#include "core/line.hpp"

#include <algorithm>
#include <map>

#include "base/names.hpp"
#include "policy/permissions.hpp"

namespace sealbus::core {
namespace {

constexpr std::size_t most_ready_runs = 32768;
/// An agent's subscriptions together keep about as much in memory as this many would.
constexpr std::size_t roomy_feeds = 64;
constexpr std::size_t frame_target_bytes = 256 * limits::kib;
constexpr std::size_t frames_per_pump = 8;
constexpr std::size_t trees_searched_per_pump = 4096;
constexpr std::size_t trees_loaded_per_pump = 32;
constexpr std::size_t trees_set_aside_per_frame = 32;
/// A shorter stretch of the log is cheaper to search again than to record.
constexpr std::size_t entries_worth_skipping = 16;

/// A message that has failed this often may be what kills its readers. A feed holds only one such at a time,
/// so that its neighbours do not follow it to the dead letters.
std::uint32_t suspect_failures_under(const policy::Policy& policy) {
  return policy.max_deliveries > 2 ? 2 : 1;
}

std::size_t count_up_to(const std::deque<fb::Run>& runs, std::size_t most) {
  std::size_t count = 0;
  for (auto run = runs.begin(); run != runs.end() && count < most; ++run) count += run->end() - run->first();
  return std::min(count, most);
}

Id take_first(std::deque<fb::Run>& runs) {
  const fb::Run run = runs.front();
  runs.front() = {run.first() + 1, run.end()};
  if (run.first() + 1 == run.end()) runs.pop_front();
  return Id{run.first()};
}

bool any_line_matches(std::string_view pattern, std::string_view topics) {
  for (std::size_t end = 0; !topics.empty(); topics.remove_prefix(end + 1)) {
    end = topics.find('\n');
    if (covers(pattern, topics.substr(0, end))) return true;
  }
  return false;
}

}  // namespace

Line::Line(Context& context, Id queue)
    : context_(context),
      queue_(queue),
      role_(row().role),
      pattern_(row().pattern),
      yard_(context, queue),
      searched_(Id{row().cursor}) {}

bool Line::may_hear(std::string_view topic) const {
  if (!topic.starts_with(reserved_topic_prefix)) return true;
  if (is_screen()) return false;
  const auto* role = context_.policy->role(role_);
  if (topic.starts_with(alerts_topic_prefix)) return role != nullptr && role->hears_alerts;
  return role != nullptr && topic.starts_with(holds_topic_prefix) &&
         !policy::check_approve(*role, topic.substr(holds_topic_prefix.size()));
}

std::size_t Line::listeners() const {
  return std::ranges::count_if(members, [](const Feed* feed) { return !feed->is_paused; });
}

std::size_t Line::backlog() const {
  std::size_t count = count_up_to(ready_, SIZE_MAX);
  for (const auto& lease : row().leases) count += lease.run().end() - lease.run().first();
  return count;
}

void Line::offer(Id id) {
  if (!live_ || id < searched_) return;
  if (ready_.size() < most_ready_runs / thrift_) return wire::append(ready_, id);
  live_ = false;
  searched_ = id;
}

void Line::catch_up() {
  searched_ = std::max(searched_, context_.state.log.horizon.first_payload());
  std::vector<Id> trees;
  std::size_t seen = 0;
  Id end = std::max(searched_, context_.state.log.next());
  live_ = true;
  context_.state.indexes.topics_since(state::entry_of(searched_), [&](Id tree, std::string_view topics) {
    if (++seen > trees_searched_per_pump || trees.size() * thrift_ >= trees_loaded_per_pump) {
      end = tree;
      live_ = false;
    } else if (any_line_matches(pattern_, topics)) {
      trees.push_back(tree);
    }
    return live_;
  });
  for (const Id id : trees) {
    const auto tree = context_.state.log.tree(id);
    for (wire::Leaf leaf = 0; leaf < tree->size(); ++leaf) {
      const auto topic = tree->header(leaf).subject();
      if (id + leaf >= searched_ && tree->is_routed(leaf) && covers(pattern_, topic) && may_hear(topic)) {
        wire::append(ready_, id + leaf);
      }
    }
  }
  searched_ = end;
}

void Line::save_place() {
  Id place = searched_;
  if (!ready_.empty()) {
    place = Id{ready_.front().first()};
  } else if (live_) {
    place = context_.unrouted.empty() ? context_.state.log.next() : context_.unrouted.front()->id();
  }
  if (raw(place) >= row().cursor + entries_worth_skipping * state::ids_per_entry) {
    context_.record(fb::QueueAdvancedT{.queue = raw(queue_), .cursor = raw(place)});
  }
}

bool Line::pump() {
  if (!members.empty() && !is_screen()) thrift_ = 1 + members.front()->link->account->feeds / roomy_feeds;
  // A screen looks for its messages even while nobody takes them, so that `status` can count them.
  const bool looks_ahead = is_screen() && !live_ && ready_.size() < most_ready_runs;
  if (looks_ahead) catch_up();
  return hand_out() || looks_ahead;
}

bool Line::hand_out() {
  const auto has_credit = [](const Feed* feed) { return feed->credit().messages > 0; };
  if (may_have_returns_) redeliver();
  if (members.empty()) return false;

  for (std::size_t frames = 0; frames < frames_per_pump * members.size(); ++frames) {
    const auto takers = static_cast<std::size_t>(std::ranges::count_if(members, has_credit));
    if (takers == 0 || row().leases.size() >= limits::unacknowledged_runs) return false;
    // What was set aside is older than what is ready, and so goes first.
    if (yard_.resume()) {
      redeliver();
      frames += takers - 1;
      continue;
    }
    if (ready_.empty() && !live_) catch_up();
    if (ready_.empty()) return !live_;

    const auto share = (count_up_to(ready_, takers * limits::tree_leaves) + takers - 1) / takers;
    for (std::size_t asked = 0; asked < members.size() && !ready_.empty(); ++asked) {
      Feed* feed = members[turn_++ % members.size()];
      if (has_credit(feed)) deliver(*feed, ready_, share);
    }
    frames += takers - 1;
  }
  return true;
}

wire::Runs Line::deliver(Feed& feed, std::deque<fb::Run>& ids, std::size_t most) {
  const auto credit = feed.credit();
  const auto most_bytes = std::min<std::size_t>(credit.bytes, frame_target_bytes);
  most = std::min<std::size_t>(most, credit.messages);

  Cargo cargo(context_, context_.policy->role(role_)->withhold);
  wire::Runs dropped;
  state::TreePtr tree;
  Id last_aside = Id::none;
  std::size_t trees_aside = 0;
  Id last = Id::none;
  for (std::size_t taken = 0; !ids.empty() && taken < most && !cargo.is_heavy();) {
    if (!tree || tree->id() != state::entry_of(Id{ids.front().first()})) {
      // Frames end between trees where they can: a whole tree needs no proof and one signature check.
      if (cargo.count() > 0 && cargo.bytes() >= most_bytes) break;
      if (trees_aside == trees_set_aside_per_frame) break;
      tree = context_.state.log.tree(Id{ids.front().first()});
      yard_.enter(*tree);
    } else if (cargo.bytes() >= 4 * frame_target_bytes) {
      break;
    }
    last = take_first(ids);
    const auto leaf = state::leaf_of(last);
    const auto fate =
        context_.state.log.horizon.is_erased(last) ? Yard::Fate::dropped : yard_.sort(*tree, leaf);
    if (fate == Yard::Fate::set_aside) {
      // These take no credit, or a slow reader would wade through a quarantined flood one by one.
      if (std::exchange(last_aside, tree->id()) != tree->id()) ++trees_aside;
      continue;
    }
    fate == Yard::Fate::leaves ? cargo.add(tree, leaf) : wire::append(dropped, last);
    ++taken;
  }
  if (cargo.count() > 0) {
    wire::Builder builder(cargo.bytes());
    const auto goods =
        cargo.hand_over(builder, *feed.link,
                        {.queue = raw(queue_), .holder = state::holder_of(feed.id), .cursor = raw(last) + 1});
    feed.spend(cargo.count(),
               context_.send_goods(*feed.link, builder, fb::CreateDelivery(builder, feed.id.second, goods)));
    count_held(context_, feed, row());
  }
  yard_.park();
  if (is_screen() && !dropped.empty()) context_.sidings_may_move = true;
  return dropped;
}

void Line::redeliver() {
  bury_hopeless(context_, queue_);
  for (std::size_t asked = 0; asked < members.size(); ++asked) {
    Feed& feed = *members[turn_++ % members.size()];
    if (feed.credit().messages == 0) continue;
    for (auto ids = returns_for(feed); !ids.empty() && feed.credit().messages > 0;) {
      auto dropped = deliver(feed, ids, limits::tree_leaves);
      if (!dropped.empty()) context_.record(fb::SettledT{.queue = raw(queue_), .done = std::move(dropped)});
    }
  }
  may_have_returns_ = std::ranges::any_of(row().leases, state::is_waiting);
}

std::deque<fb::Run> Line::returns_for(const Feed& feed) {
  const auto& leases = row().leases;
  const auto suspect_failures = suspect_failures_under(*context_.policy);
  bool has_suspect = std::ranges::any_of(leases, [&](const fb::Lease& lease) {
    return state::feed_of(lease.holder()) == feed.id && lease.failures() >= suspect_failures;
  });
  std::deque<fb::Run> ids;
  for (const auto& lease : leases) {
    if (!state::is_waiting(lease)) continue;
    if (lease.failures() < suspect_failures) {
      ids.push_back(lease.run());
    } else if (!std::exchange(has_suspect, true)) {
      ids.emplace_back(lease.run().first(), lease.run().first() + 1);
    }
  }
  return ids;
}

void bury_hopeless(Context& context, Id queue) {
  std::map<std::uint32_t, wire::Runs> by_failures;
  const auto& row = *context.state.views.queues.find(queue);
  for (const auto& lease : row.leases) {
    if (state::is_waiting(lease) && lease.failures() >= context.policy->max_deliveries) {
      by_failures[lease.failures()].push_back(lease.run());
    }
  }
  for (auto& [failures, messages] : by_failures) {
    if (state::is_screen(row)) {
      const auto& tags = context.policy->role(row.role)->screen.tags;
      pass_screen(context, queue, std::move(messages), tags + Tags{unscreened_tag}, Id::none);
      continue;
    }
    context.record(fb::BuriedT{.queue = raw(queue), .messages = std::move(messages), .deliveries = failures});
  }
}

}  // namespace sealbus::core
