#include "core/switchboard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "base/names.hpp"
#include "core/quotas/checks.hpp"
#include "core/quotas/denials.hpp"
#include "policy/permissions.hpp"
#include "state/containment.hpp"
#include "state/tallies.hpp"

#include "core/epochs.hpp"

namespace sealbus::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration sweep_interval = 250ms;

wire::Runs runs_of(const flatbuffers::Vector<const fb::Run*>* runs) {
  return wire::normalized(wire::view(runs), {});
}

bool is_stream_of(state::State& state, Id stream, std::string_view agent) {
  const auto entry = state::leaf_of(stream) == 0 ? state.log.entry(stream) : std::nullopt;
  const auto* opened = entry ? entry->root<fb::Entry>().event_as_StreamOpened() : nullptr;
  return opened != nullptr && wire::view(opened->agent()) == agent;
}

std::uint64_t next_counter_of(state::State& state, Id stream) {
  const auto last = state.indexes.last_tree_of(stream);
  const auto counted = state::counted_up_to(state.storage, stream).value_or(state::Counted{}).end;
  if (!last) return counted;
  const auto [tree, counter] = *last;
  return std::max<std::uint64_t>(counted, counter + (tree == Id::none ? 0 : state.log.tree(tree)->size()));
}

fb::Type default_type(const policy::Role* role) {
  const bool only_requests = role != nullptr && role->types == std::vector{Type::user_request};
  return only_requests ? fb::Type::user_request : fb::Type::agent_result;
}

std::vector<std::string> closed_topics(const policy::Role* role) {
  if (role == nullptr || !role->declassify) return {};
  auto topics = role->publish;
  std::erase_if(topics, [&](const std::string& topic) { return !policy::declassifies(*role, topic); });
  return topics;
}

/// A quarantined agent hears nothing about others, but the broker can still reach it on its own topics.
bool must_pause(state::State& state, const Feed& feed) {
  if (!state::is_quarantined(state, feed.link->agent)) return false;
  const auto* queue = state.views.queues.find(feed.queue);
  return queue == nullptr || !queue->pattern.starts_with(reserved_topic_prefix) ||
         queue->pattern.starts_with(holds_topic_prefix) || queue->pattern.starts_with(alerts_topic_prefix);
}

}  // namespace

Switchboard::Switchboard(Context& context, Topics& topics, Dispatcher& dispatcher, Answers& answers)
    : context_(context), topics_(topics), dispatcher_(dispatcher), answers_(answers) {
  const Time deadline = context_.now + limits::restart_grace;
  for (const auto& [id, queue] : topics_.former_feeds())
    feeds_[id] = {id, &topics_, nullptr, deadline, queue};
  for (const auto& [id, tool] : dispatcher_.former_feeds()) {
    feeds_[id] = {id, &dispatcher_, nullptr, deadline, Id::none, tool};
  }
}

Link* Switchboard::find(LinkId id) {
  const auto link = links_.find(id);
  return link != links_.end() ? &link->second : nullptr;
}

void Switchboard::greet(LinkId id, identity::KeyId key, std::string agent, const fb::Hello& hello) {
  if (hello.version() != wire::protocol_version) {
    return refuse(id, key,
                  code::unsupported_version(fmt::format("The client speaks protocol {}, and the broker {}.",
                                                        hello.version(), wire::protocol_version),
                                            "Upgrade the older of the two."));
  }
  Id stream{hello.stream()};
  if (state::predates_epoch(context_.state, stream)) return refuse(id, key, stream_forgotten());
  if (stream != Id::none && !is_stream_of(context_.state, stream, agent)) {
    return refuse(
        id, key,
        code::unknown_stream(fmt::format("The broker did not issue stream {} to {}.", raw(stream), agent),
                             "Say Hello with stream 0 to get a new one."));
  }
  disconnect(id);
  if (const auto earlier = link_of_stream_.find(stream); earlier != link_of_stream_.end())
    disconnect(earlier->second);

  auto& account = context_.accounts.of(agent);
  account.limits = context_.limits_of(agent);
  if (const auto denial = check_connection(context_, account, links_.size(), stream == Id::none))
    return refuse(id, key, *denial);
  ++account.connections;

  const auto next_counter = stream == Id::none ? 0 : next_counter_of(context_.state, stream);
  if (stream == Id::none) stream = context_.record(fb::StreamOpenedT{.agent = agent});
  Link& link = links_[id] = {id, key, std::move(agent), stream, next_counter, context_.now, &account};
  note_key(link, hello);
  wire::Builder builder;
  const auto* role = context_.role_of(link.agent);
  context_.send(id, builder,
                fb::CreateWelcome(builder, raw(stream), default_type(role),
                                  wire::pack(builder, closed_topics(role)), pack_key_news(builder, link)));
  link_of_stream_[stream] = id;
  watch_expiry(key);
}

Result<Feed> Switchboard::plan_feed(const Link& link, const fb::Subscribe& request) {
  const auto* role = context_.role_of(link.agent);
  if (role == nullptr) return lacks_role(link.agent);
  Feed feed{{raw(link.stream), request.feed()}};
  const auto current = feeds_.find(feed.id);
  const bool is_open = current != feeds_.end() && current->second.link != nullptr;
  if (auto denial = is_open ? std::nullopt : check_feed(link)) return *denial;
  if (request.tool() != nullptr) {
    feed.supplier = &dispatcher_;
    feed.tool = wire::view(request.tool());
    if (!is_name(feed.tool))
      return code::invalid_input("The tool's name is not valid.", std::string(name_rule));
    if (auto denial = dispatcher_.check(feed, *role)) return *denial;
    return feed;
  }
  const auto queue = topics_.queue_for(*link.account, *role, feed.id, request,
                                       current != feeds_.end() ? current->second.queue : Id::none);
  if (!queue) return queue.denial();
  feed.supplier = &topics_;
  feed.queue = *queue;
  return feed;
}

void Switchboard::subscribe(Link& link, const fb::Subscribe& request) {
  if (request.feed() == 0) {
    return refuse(link.id, link.key, code::malformed("Feeds are numbered from 1.", "See docs/protocol.md."));
  }
  auto planned = plan_feed(link, request);
  if (!planned) return refuse(link.id, link.key, planned.denial(), request.feed());

  if (const auto earlier = feeds_.find(planned->id); earlier != feeds_.end()) {
    detach(earlier->second);
    if (earlier->second.queue != planned->queue || earlier->second.tool != planned->tool) {
      close(planned->id, {.rest = fb::Rest::returned});
    }
  }
  Feed& feed = feeds_[planned->id] = *planned;
  feed.link = &link;
  ++link.feeds;
  ++link.account->feeds;
  feed.is_paused = must_pause(context_.state, feed);
  feed.supplier->join(feed);
  feed.supplier->settle(
      feed, {.done = runs_of(request.done()), .kept = runs_of(request.held()), .rest = fb::Rest::returned});

  const auto* queue = context_.state.views.queues.find(feed.queue);
  wire::Builder builder;
  context_.send(link.id, builder,
                fb::CreateSubscribed(builder, request.feed(), queue != nullptr ? queue->cursor : 0));
}

void Switchboard::flow(Link& link, const fb::Flow& flow) {
  const auto found = feeds_.find({raw(link.stream), flow.feed()});
  if (found == feeds_.end() || found->second.link == nullptr) return;
  Feed& feed = found->second;
  Settlement settlement{runs_of(flow.done()), runs_of(flow.failed())};
  if (flow.close()) {
    settlement.rest = fb::Rest::returned;
    return close(feed.id, std::move(settlement));
  }
  feed.granted = {
      std::min<std::uint64_t>(flow.credit_messages(), feed.used.messages + limits::credit_messages),
      std::min<std::uint64_t>(flow.credit_bytes(), feed.used.bytes + limits::credit_bytes)};
  feed.supplier->settle(feed, std::move(settlement));
}

void Switchboard::detach(Feed& feed) {
  if (feed.link == nullptr) return;
  feed.supplier->leave(feed);
  --feed.link->account->feeds;
  --std::exchange(feed.link, nullptr)->feeds;
  feed.abandoned_at = context_.now + limits::reconnect_grace;
}

void Switchboard::close(state::FeedId id, Settlement settlement) {
  Feed& feed = feeds_.at(id);
  detach(feed);
  feed.supplier->settle(feed, std::move(settlement));
  feed.supplier->end(feed);
  feeds_.erase(id);
}

void Switchboard::end_feeds_of(Id queue, const Denial& why) {
  for (auto next = feeds_.begin(); next != feeds_.end();) {
    const Feed& feed = (next++)->second;
    if (feed.queue != queue) continue;
    if (feed.link != nullptr) refuse(feed.link->id, feed.link->key, why, feed.id.second);
    close(feed.id, {.rest = fb::Rest::returned});
  }
}

void Switchboard::disconnect(LinkId id) {
  Link* link = find(id);
  if (link == nullptr) return;
  for (auto feed = feeds_.lower_bound({raw(link->stream), 0}); link->feeds > 0; ++feed) detach(feed->second);
  answers_.forget(*link);
  --link->account->connections;
  link_of_stream_.erase(link->stream);
  links_.erase(id);
}

Id Switchboard::record_refusal(identity::KeyId key, const Denial& denial) {
  const auto& agent = context_.state.views.keys.find(key)->certificate->name;
  auto& quota = quotas_.try_emplace(agent, Quota{context_.now + 1min}).first->second;
  const bool has_room = context_.disk.standing(agent) != DiskShares::Standing::far_over;
  if (++quota.recorded <= limits::recorded_refusals_per_minute && has_room) {
    return context_.record(refused(agent, key, denial, 0));
  }
  ++quota.unrecorded;
  quota.key = key;
  quota.denial = denial;
  return Id::none;
}

void Switchboard::renew_quotas(Time until) {
  std::erase_if(quotas_, [&](const auto& entry) {
    const auto& [agent, quota] = entry;
    if (until < quota.renews) return false;
    if (quota.unrecorded > 0) context_.record(refused(agent, quota.key, quota.denial, quota.unrecorded - 1));
    return true;
  });
}

void Switchboard::refuse(LinkId id, identity::KeyId key, const Denial& denial, std::uint32_t feed) {
  // Frames that were already under way when a connection ended are no new offence, nor is having been away.
  const Id recorded = code::not_connected == denial.code || code::key_lapsed == denial.code
                          ? Id::none
                          : record_refusal(key, denial);
  wire::Builder builder;
  context_.send(id, builder, fb::CreateRefusal(builder, raw(recorded), feed, wire::pack(builder, denial)));
  if (feed == 0) disconnect(id);
}

void Switchboard::review() {
  next_expiry_ = Time::max();
  for (auto next = links_.begin(); next != links_.end();) {
    const Link& link = (next++)->second;
    if (const auto agent = check_key(link.key, link.errand == renew_errand)) {
      watch_expiry(link.key);
      link.account->limits = context_.limits_of(link.agent);
    } else {
      refuse(link.id, link.key, agent.denial());
    }
  }
  for (auto next = feeds_.begin(); next != feeds_.end();) {
    Feed& feed = (next++)->second;
    if (feed.link == nullptr) continue;
    const auto* role = context_.role_of(feed.link->agent);
    if (const auto denial =
            role != nullptr ? feed.supplier->check(feed, *role) : lacks_role(feed.link->agent)) {
      refuse(feed.link->id, feed.link->key, *denial, feed.id.second);
      close(feed.id, {.rest = fb::Rest::returned});
    } else if (feed.is_paused != must_pause(context_.state, feed)) {
      feed.is_paused = !feed.is_paused;
      feed.supplier->settle(feed, {});
    }
  }
}

void Switchboard::tick() {
  if (context_.now >= next_expiry_) review();
  if (context_.now < next_sweep_ && context_.now + sweep_interval >= next_sweep_) return;
  next_sweep_ = context_.now + sweep_interval;
  renew_quotas(context_.now);

  for (auto next = links_.begin(); next != links_.end();) {
    const Link& link = (next++)->second;
    if (context_.now - link.last_heard > limits::silence) {
      refuse(link.id, link.key,
             code::not_connected("The connection was silent for too long.", "Say Hello again."));
    }
  }
  for (auto next = feeds_.begin(); next != feeds_.end();) {
    const Feed& feed = (next++)->second;
    if (feed.link == nullptr && context_.now >= feed.abandoned_at) close(feed.id, {.rest = fb::Rest::failed});
  }
}

}  // namespace sealbus::core
