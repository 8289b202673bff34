#pragma once

#include <set>
#include <unordered_set>

#include "core/court.hpp"
#include "core/quotas/accounts.hpp"
#include "core/quotas/disk_shares.hpp"
#include "identity/key_file.hpp"
#include "state/leases.hpp"
#include "wire/frame.hpp"

namespace sealbus::core {

/// One connection, as the transport numbers it.
enum class LinkId : std::uint32_t {};

inline constexpr std::string_view enrol_errand = "enrol";
inline constexpr std::string_view renew_errand = "key.renew";

/// A connection that has said Hello.
struct Link {
  LinkId id{};
  identity::KeyId key{};
  std::string agent;
  Id stream = Id::none;
  std::uint64_t next_counter = 0;
  Time last_heard;
  Account* account = nullptr;
  /// The keys whose certificates it has been sent.
  std::unordered_set<identity::KeyId> certified;
  /// The calls whose answers it waits for.
  std::set<Id> awaited;
  std::size_t feeds = 0;
  /// The one verb that it may use, or empty for an ordinary connection.
  std::string_view errand;
  /// How many of the bus's successions its client has.
  std::size_t successions = 0;
  bool can_reset = false;
};

/// A frame that may leave once everything recorded before it is on disk.
struct Outgoing {
  LinkId link;
  wire::Buffer frame;
};

/// What the parts of the core share.
struct Context : Court {
  Context(state::State& remembered, identity::KeyFile broker_key)
      : Court(remembered), broker(std::move(broker_key)), disk(remembered.storage) {}

  template <typename Event>
  Id record(Event event) {
    return state.record(now, state::event(std::move(event)));
  }

  state::TreePtr publish(const state::Submission& submission, const state::Rule& rule) {
    return unrouted.emplace_back(state.publish(now, submission, rule));
  }

  template <typename Body>
  std::size_t send(LinkId link, wire::Builder& builder, wire::Offset<Body> body) {
    return outbox.emplace_back(Outgoing{link, wire::response(builder, body)}).frame.bytes().size();
  }

  /// For a frame with messages, whose hand-over has just been recorded.
  template <typename Body>
  std::size_t send_goods(Link& link, wire::Builder& builder, wire::Offset<Body> body) {
    const auto bytes = send(link.id, builder, body);
    accounts.note_sent(*link.account, bytes);
    disk.charge(link.agent, DiskShares::entry_bytes);
    return bytes;
  }

  identity::KeyFile broker;
  Accounts accounts;
  DiskShares disk;
  std::vector<Outgoing> outbox;
  /// Published, and not yet shown to subscriptions and executors.
  std::vector<state::TreePtr> unrouted;
  /// An agent has been quarantined or released, and the rest of the core has yet to follow.
  bool quarantines_changed = false;
  /// Messages that queues have set aside may be free to go.
  bool sidings_may_move = false;
  /// Who was handed what, one message for each tree, and not yet shown to detection.
  std::vector<std::pair<std::string, state::Logged>> handovers;
  /// What keeps retention from going further, if anything does.
  std::string retention_waits_for;
  /// JSON for `status`. Empty without a cluster.
  std::string cluster_status;
};

}  // namespace sealbus::core
