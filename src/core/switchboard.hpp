#pragma once

#include <map>
#include <unordered_map>

#include "core/dispatcher.hpp"
#include "core/topics.hpp"

namespace sealbus::core {

/// Who is connected, and what they listen to. None of it needs to survive a restart.
class Switchboard {
 public:
  Switchboard(Context& context, Topics& topics, Dispatcher& dispatcher, Answers& answers);

  /// Null before Hello.
  Link* find(LinkId id);
  /// The key's agent, if the key is valid now.
  Result<std::string> check_key(identity::KeyId key, bool may_have_lapsed = false);
  /// Call when a key's expiry has moved.
  void watch_expiry(identity::KeyId key);
  /// Tells the connections that a rotation or a succession concerns.
  void spread_key_news();

  void greet(LinkId id, identity::KeyId key, std::string agent, const fb::Hello& hello);
  void subscribe(Link& link, const fb::Subscribe& request);
  void flow(Link& link, const fb::Flow& flow);
  void end_feeds_of(Id queue, const Denial& why);
  void disconnect(LinkId id);

  /// Records a denial and tells the client. Without a feed, that ends the connection.
  void refuse(LinkId id, identity::KeyId key, const Denial& denial, std::uint32_t feed = 0);

  /// Cuts off what keys and policy no longer allow, and pauses the feeds of quarantined agents.
  void review();
  /// Gives up on silent connections and abandoned feeds.
  void tick();
  /// Writes down the refusals that have only been counted.
  void save() { renew_quotas(Time::max()); }

  [[nodiscard]] const std::unordered_map<LinkId, Link>& links() const { return links_; }
  [[nodiscard]] const std::map<state::FeedId, Feed>& feeds() const { return feeds_; }

 private:
  struct Quota {
    Time renews;
    std::size_t recorded = 0;
    std::uint64_t unrecorded = 0;
    /// The last of those, which is recorded with their count when the quota renews.
    identity::KeyId key{};
    Denial denial;
  };

  Result<Feed> plan_feed(const Link& link, const fb::Subscribe& request);
  void detach(Feed& feed);
  void close(state::FeedId id, Settlement settlement);
  Id record_refusal(identity::KeyId key, const Denial& denial);
  void renew_quotas(Time until);
  void note_key(Link& link, const fb::Hello& hello);
  wire::Offset<fb::KeyNews> pack_key_news(wire::Builder& builder, Link& link);

  Context& context_;
  Topics& topics_;
  Dispatcher& dispatcher_;
  Answers& answers_;
  std::unordered_map<LinkId, Link> links_;
  std::unordered_map<Id, LinkId> link_of_stream_;
  std::map<state::FeedId, Feed> feeds_;
  TextMap<Quota> quotas_;
  Time next_expiry_ = Time::max();
  Time next_sweep_;
};

}  // namespace sealbus::core
