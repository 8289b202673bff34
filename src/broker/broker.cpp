#include "broker/broker.hpp"

#include <spdlog/spdlog.h>

#include "base/names.hpp"
#include "broker/inbox.hpp"
#include "broker/migrate.hpp"
#include "broker/node.hpp"
#include "broker/reporter.hpp"
#include "broker/retention_log.hpp"
#include "broker/snapshots.hpp"
#include "broker/verifier.hpp"
#include "core/core.hpp"
#include "core/epochs.hpp"
#include "identity/key_watcher.hpp"
#include "monitor/monitor.hpp"
#include "policy/load.hpp"
#include "store/format.hpp"

namespace sealbus::broker {
namespace {

using namespace std::chrono_literals;

constexpr Duration tick = 50ms;
/// Acknowledgements from subscribers ride on the next sync, or wait this long for one.
constexpr Duration lazy_commit_delay = 100ms;
constexpr Duration disk_check_interval = 250ms;
constexpr Duration key_check_interval = 100ms;
/// How often to look whether a rate lets waiting frames through.
constexpr Duration throttle_tick = 2ms;
/// ZeroMQ gives out one frame of each connection in turn. This many reach past one agent's connections.
constexpr std::size_t gathered_frames = 4096;

core::Peer peer_of(const transport::Caller& caller) {
  return {core::LinkId{caller.connection}, caller.key_id};
}

/// What an engine works on: a bus's own database, or for one term a cluster's log and the node's copy of it.
struct Ground {
  store::Database& database;
  store::Transaction& transaction;
  /// Null without a cluster.
  cluster::Leadership* leadership = nullptr;
};

}  // namespace

/// Each round: receive, verify, decide, commit, deliver. The next round is verified while this one syncs.
class Broker::Engine {
 public:
  Engine(const BusDirectory& bus, const Ground& ground, const std::string& listen,
         const std::string& policy_text)
      : bus_(bus),
        key_(bus.key_file(broker_name)),
        database_(ground.database),
        transaction_(&ground.transaction),
        leadership_(ground.leadership),
        core_(state_, key_.file(), policy_text, wall_clock()),
        listener_(
            handshake_key(), listen,
            [this](const identity::Bytes32& curve_key) { return core_.admit(curve_key, wall_clock()); }),
        verifier_(key_.file().bus.id),
        endpoint_(listener_.endpoint()) {
    listener_.follow({[this](identity::KeyId id) { return core_.allowance(id); },
                      [this] { return core_.policy()->limits.handshakes; }});
    core_.on_unread([this](std::string_view agent) { return listener_.unread_by(agent); });
    commit();
  }

  void warn_if_paused() {
    if (const auto warning = core::pause_warning(state_); !warning.empty()) spdlog::warn("{}", warning);
  }

  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  void monitor(monitor::PulseWriter& pulse) {
    monitor_.emplace(state_, core_, bus_.data(), pulse,
                     leadership_ != nullptr ? metrics_of(*leadership_) : "");
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { doorbell_.ring(); });
    for (bool busy = true; !stop.stop_requested();) {
      if (verifier_.is_idle()) verifier_.start(receive(), false);
      const bool has_work = busy || !verifier_.is_idle() || inbox_.has_leftovers() || !is_drained_;
      const Duration pause = inbox_.is_empty() ? tick : throttle_tick;
      if (listener_.wait(has_work ? 0ms : pause, doorbell_.descriptor())) send_reports();
      if (verifier_.is_idle()) verifier_.start(receive(), false);

      const Time now = decide(verifier_.finish());
      busy = core_.advance(now);
      retention_log_.update(core_.retention_waits_for(), now);
      if (monitor_) monitor_->beat();
      if (must_commit(now)) {
        verifier_.start(receive(), true);
        commit();
        deliver();
      }
      if (leadership_ != nullptr) leadership_->keep_up();
      follow_key_file(now);
      drop_lost(now);
    }
    core_.save();
    state_.chain.sign(wall_clock());
    commit();
  }

 private:
  [[nodiscard]] const identity::SecretKey& handshake_key() const {
    if (const auto* key = core_.handshake_key()) return *key;
    throw Error(code::invalid_key_file("keys/broker.key is older than the key that clients expect.",
                                       "Bring the latest broker.key here."));
  }

  void follow_key_file(Time now) {
    if (std::chrono::abs(now - key_checked_) < key_check_interval) return;
    key_checked_ = now;
    try {
      if (key_.refresh()) core_.adopt(key_.file(), now);
    } catch (const Error& error) {
      if (code::no_bus != error.code()) throw;
      spdlog::warn("Ignoring the changed keys/broker.key: {}", error.what());
    }
    // Without the key it must stop: clients would not come back, and no follower would take over.
    listener_.use_key(handshake_key());
  }

  std::vector<Arrival> receive() {
    is_drained_ = false;
    for (std::size_t count = 0; count < gathered_frames && !is_drained_; ++count) {
      auto inbound = listener_.receive();
      is_drained_ = !inbound;
      if (inbound) inbox_.add(std::move(*inbound));
    }
    return inbox_.take(wall_clock());
  }

  void drop_lost(Time now) {
    for (const auto connection : listener_.take_lost()) {
      inbox_.forget(connection);
      core_.disconnect(core::LinkId{connection}, now);
    }
    for (const auto& [caller, denial] : listener_.take_expelled()) core_.reject(peer_of(caller), denial, now);
  }

  Time decide(std::vector<Arrival> round) {
    const Time now = wall_clock();
    if (std::chrono::abs(now - disk_checked_) >= disk_check_interval) {
      disk_checked_ = now;
      reporter_.forget_unless([this](const auto& request) {
        return core_.is_connected({request.link, request.key});
      });
      if (leadership_ != nullptr) core_.set_cluster_status(describe(*leadership_));
      std::error_code unknown;
      core_.set_free_disk(std::filesystem::space(bus_.data(), unknown).available);
      for (const auto& caller : inbox_.kept_waiting()) {
        core_.keep_alive(peer_of(caller), now);
        listener_.probe(caller.connection);
      }
    }
    inbox_.serve(std::move(round), [&](const Arrival& arrival) {
      const auto peer = peer_of(arrival.inbound.caller);
      arrival.denial ? core_.reject(peer, *arrival.denial, now)
                     : core_.receive(peer, *arrival.request, arrival.digests, now);
    });
    return now;
  }

  bool must_commit(Time now) {
    return !core_.outbox().empty() ||
           (transaction_->pending_bytes() > 0 && std::chrono::abs(now - committed_at_) >= lazy_commit_delay);
  }

  void commit() {
    state_.views.flush();
    const auto started = std::chrono::steady_clock::now();
    const bool writes = transaction_->pending_bytes() > 0;
    transaction_->commit();
    if (monitor_ && writes) monitor_->count_commit(std::chrono::steady_clock::now() - started);
    committed_at_ = wall_clock();
  }

  void deliver() {
    if (leadership_ != nullptr) {
      if (!core_.reports().empty()) leadership_->settle();
      leadership_->confirm();
    }
    for (const auto& [link, frame] : core_.outbox()) listener_.send(static_cast<std::uint32_t>(link), frame);
    core_.outbox().clear();
    for (auto& request : std::exchange(core_.reports(), {}))
      reporter_.submit(std::move(request), core_.policy());
  }

  void send_reports() {
    doorbell_.reset();
    if (leadership_ != nullptr) leadership_->confirm();
    for (const auto& [request, answer] : reporter_.take_finished()) {
      if (core_.is_connected({request.link, request.key}))
        listener_.send(static_cast<std::uint32_t>(request.link), answer);
    }
  }

  BusDirectory bus_;
  identity::KeyWatcher key_;
  Time key_checked_;
  store::Database& database_;
  store::Transaction* transaction_;
  cluster::Leadership* leadership_;
  state::State state_{*transaction_};
  core::Core core_;
  transport::Doorbell doorbell_;
  transport::Listener listener_;
  Inbox inbox_{[this](identity::KeyId id) { return core_.allowance(id); }};
  bool is_drained_ = false;
  Verifier verifier_;
  std::optional<monitor::Monitor> monitor_;
  Reporter reporter_{database_, bus_.data() / "scratch", doorbell_};
  RetentionLog retention_log_{state_.log.horizon};
  std::string endpoint_;
  Time committed_at_;
  Time disk_checked_;
};

/// What outlasts an engine.
struct Broker::Parts {
  Parts(const BusDirectory& directory, Mode mode) : bus(directory), lock(directory, mode != Mode::borrowed) {}

  void lead(cluster::Leadership& leadership, const std::stop_token& stop) const {
    state::State state(leadership);
    Engine term(bus, {leadership.database(), leadership, &leadership}, endpoint, policy_in_force(state, bus));
    if (pulse) term.monitor(*pulse);
    spdlog::info("Leading in epoch {}", leadership.epoch());
    term.warn_if_paused();
    term.run(stop);
  }

  BusDirectory bus;
  DataLock lock;
  std::string endpoint;
  std::unique_ptr<monitor::PulseWriter> pulse;
  /// In a cluster, which has an engine only while it leads. Otherwise the rest.
  std::optional<cluster::Member> member;
  std::optional<store::Database> database;
  std::unique_ptr<store::Transaction> transaction;
  std::optional<Engine> engine;
};

Broker::Broker(const BusDirectory& bus, Mode mode) {
  // A mistake in the policy should be reported before anything is created or locked.
  const auto policy_text = bus.read_policy();
  const auto policy =
      policy::load_policy(policy_text, bus.policy_file().lexically_normal().string()).or_throw();
  const auto directory = bus.data() / "db";
  store::refuse_newer_format(directory);
  refuse_backup(bus);
  raise_descriptor_limit();
  const auto key = identity::load_key_file(bus.key_file(broker_name));
  if (policy->cluster && mode != Mode::serving) {
    throw Error(code::cluster_mismatch("A node of a cluster listens only at its policy's `listen`.",
                                       "Run `sealbus serve` without --any-port."));
  }
  parts_ = std::make_unique<Parts>(bus, mode);
  if (policy->cluster) {
    parts_->member.emplace(take_seat(*policy, key), directory);
    parts_->endpoint = policy->listen;
    parts_->lock.announce(addresses_of_cluster(*policy));
    return;
  }
  cluster::refuse_copy(directory);
  auto& database = parts_->database.emplace(directory);
  parts_->transaction = migrate(database, key);
  auto& engine =
      parts_->engine.emplace(bus, Ground{database, *parts_->transaction},
                             mode == Mode::serving ? policy->listen : "tcp://127.0.0.1:*", policy_text);
  if (mode == Mode::serving) engine.warn_if_paused();
  parts_->endpoint = engine.endpoint();
  parts_->lock.announce(transport::dialable(engine.endpoint()));
}

Broker::~Broker() = default;

const std::string& Broker::endpoint() const { return parts_->endpoint; }
bool Broker::is_in_cluster() const { return parts_->member.has_value(); }

void Broker::monitor(const std::filesystem::path& pulse_file) {
  parts_->pulse = std::make_unique<monitor::PulseWriter>(pulse_file);
  if (parts_->engine) parts_->engine->monitor(*parts_->pulse);
}

void Broker::run(const std::stop_token& stop) {
  if (!parts_->member) return parts_->engine.value().run(stop);
  parts_->member->run(
      stop, [&](cluster::Leadership& leadership) { parts_->lead(leadership, stop); },
      [&](const cluster::Standing& standing) {
        if (parts_->pulse) parts_->pulse->publish(metrics_of(standing));
      });
}

BackgroundBroker::BackgroundBroker(const BusDirectory& bus, Mode mode)
    : broker_(bus, mode), thread_([this](const std::stop_token& stop) {
        try {
          broker_.run(stop);
        } catch (const Error& error) {
          spdlog::error("The broker stopped: {}", error.what());
        }
      }) {}

}  // namespace sealbus::broker
