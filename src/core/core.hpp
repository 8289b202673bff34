#pragma once

#include "core/intake.hpp"
#include "core/quotas/denials.hpp"
#include "core/recall/recaller.hpp"
#include "core/recall/resets.hpp"
#include "core/retention.hpp"
#include "core/watch/watch.hpp"

namespace sealbus::core {

/// Who sent a frame, as the transport has authenticated them.
struct Peer {
  LinkId link;
  identity::KeyId key;
};

/// The broker's state machine. It has no sockets, disk, clock or threads: requests and the time go in, and
/// events and frames come out. Its owner must sync the events before it sends the frames.
class Core {
 public:
  /// Throws if the policy does not parse or the state belongs to another bus.
  Core(state::State& state, identity::KeyFile broker, const std::string& policy_text, Time now);

  [[nodiscard]] const std::shared_ptr<const policy::Policy>& policy() const { return context_.policy; }
  /// The key that goes with this CURVE key, if it may connect now.
  std::optional<identity::PublicKey> admit(const identity::Bytes32& curve_key, Time now);

  /// For a changed keys/broker.key. Throws, and changes nothing, if it does not fit the log.
  void adopt(identity::KeyFile broker, Time now);
  /// What clients expect of the CURVE server, or null if the broker's key file lacks it.
  [[nodiscard]] const identity::SecretKey* handshake_key() const;

  /// `digests` are those of a Batch whose signature has been verified under the peer's key.
  void receive(const Peer& peer, const fb::Request& request, std::span<const Digest> digests, Time now);
  /// For a frame that did not pass verification.
  void reject(const Peer& peer, const Denial& denial, Time now);
  void disconnect(LinkId link, Time now);
  /// Its frames wait for their turn, so it is not silent.
  void keep_alive(const Peer& peer, Time now);
  Allowance allowance(identity::KeyId key);
  /// Tells the core how many of the bytes that it has sent to an agent have not left the broker.
  void on_unread(std::function<std::size_t(std::string_view agent)> unread_by) {
    context_.accounts.unread_by = std::move(unread_by);
  }
  void set_free_disk(std::uint64_t bytes);
  void set_disk_full(bool is_full) { intake_.disk_is_full = is_full; }
  void set_cluster_status(std::string json) { context_.cluster_status = std::move(json); }

  /// Runs timers and hands out what is due. True if there is more to do at once.
  bool advance(Time now);
  /// Before a last commit: writes what would otherwise be saved a little later.
  void save();

  std::vector<Outgoing>& outbox() { return context_.outbox; }
  std::vector<ReportRequest>& reports() { return intake_.reports; }
  [[nodiscard]] const std::string& retention_waits_for() const { return context_.retention_waits_for; }
  [[nodiscard]] bool is_connected(const Peer& peer);

  // For monitoring.
  [[nodiscard]] const Switchboard& switchboard() const { return switchboard_; }
  [[nodiscard]] const Dispatcher& dispatcher() const { return dispatcher_; }
  [[nodiscard]] bool is_disk_full() const { return intake_.disk_is_full; }

 private:
  std::optional<Denial> handle(Link& link, const fb::Request& request, std::span<const Digest> digests);
  void converse(const Peer& peer, const std::string& agent, const fb::Request& request,
                std::span<const Digest> digests);
  void route();
  void follow_quarantines();

  Context context_;
  Watch watch_{context_};
  Denials denials_{context_, watch_};
  Answers answers_{context_};
  Topics topics_{context_};
  Dispatcher dispatcher_{context_, answers_};
  Switchboard switchboard_{context_, topics_, dispatcher_, answers_};
  Retention retention_{context_, switchboard_};
  Recaller recaller_{context_, dispatcher_};
  Resets resets_{context_, switchboard_};
  Intake intake_{context_, switchboard_, topics_, dispatcher_, answers_, recaller_, resets_, denials_};
};

}  // namespace sealbus::core
