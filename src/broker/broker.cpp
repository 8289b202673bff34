#include "broker/broker.hpp"

#include <spdlog/spdlog.h>

#include "base/names.hpp"
#include "broker/migrate.hpp"
#include "broker/reporter.hpp"
#include "broker/retention_log.hpp"
#include "broker/snapshots.hpp"
#include "broker/verifier.hpp"
#include "core/core.hpp"
#include "core/epochs.hpp"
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
constexpr std::size_t round_frames = 256;
constexpr std::size_t round_bytes = 2 * limits::mib;

core::Peer peer_of(const transport::Caller& caller) {
  return {core::LinkId{caller.connection}, caller.key_id};
}

/// A mistake in the policy should be reported before anything is created or locked.
std::string read_valid_policy(const BusDirectory& bus) {
  auto text = bus.read_policy();
  policy::load_policy(text, bus.policy_file().lexically_normal().string()).or_throw();
  return text;
}

}  // namespace

/// Each round: receive, verify, decide, commit, deliver. The next round is verified while this one syncs.
class Broker::Engine {
 public:
  Engine(const BusDirectory& bus, Mode mode, const std::string& policy_text, const identity::KeyFile& key)
      : bus_(bus),
        lock_(bus, mode != Mode::borrowed),
        database_(bus.data() / "db"),
        transaction_(migrate(database_, key)),
        core_(state_, key, policy_text, wall_clock()),
        listener_(
            key.key, mode == Mode::serving ? core_.policy()->listen : "tcp://127.0.0.1:*",
            [this](const identity::Bytes32& curve_key) { return core_.admit(curve_key, wall_clock()); }),
        verifier_(key.bus.id),
        endpoint_(listener_.endpoint()) {
    commit();
    if (const auto warning = core::pause_warning(state_); !warning.empty() && mode == Mode::serving)
      spdlog::warn("{}", warning);
    lock_.announce(transport::dialable(endpoint_));
  }

  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  void monitor(const std::filesystem::path& pulse_file) {
    monitor_.emplace(state_, core_, bus_.data(), pulse_file);
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { doorbell_.ring(); });
    for (bool busy = true; !stop.stop_requested();) {
      if (verifier_.is_idle()) verifier_.start(receive(), false);
      const bool has_work = busy || !verifier_.is_idle();
      if (listener_.wait(has_work ? 0ms : tick, doorbell_.descriptor())) send_reports();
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
      for (const auto connection : listener_.take_lost()) core_.disconnect(core::LinkId{connection}, now);
    }
    core_.save();
    state_.chain.sign(wall_clock());
    commit();
  }

 private:
  std::vector<Arrival> receive() {
    std::vector<Arrival> round;
    for (std::size_t bytes = 0; round.size() < round_frames && bytes < round_bytes;) {
      auto inbound = listener_.receive();
      if (!inbound) break;
      bytes += inbound->frame.bytes().size();
      round.push_back({std::move(*inbound)});
    }
    return round;
  }

  Time decide(const std::vector<Arrival>& round) {
    const Time now = wall_clock();
    if (std::chrono::abs(now - disk_checked_) >= disk_check_interval) {
      disk_checked_ = now;
      reporter_.forget_unless([this](const auto& request) {
        return core_.is_connected({request.link, request.key});
      });
      std::error_code unknown;
      core_.set_disk_full(std::filesystem::space(bus_.data(), unknown).available < limits::free_disk_bytes);
    }
    for (const auto& [inbound, request, digests, denial] : round) {
      if (denial) {
        core_.reject(peer_of(inbound.caller), *denial, now);
      } else {
        core_.receive(peer_of(inbound.caller), *request, digests, now);
      }
    }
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
    for (const auto& [link, frame] : core_.outbox()) listener_.send(static_cast<std::uint32_t>(link), frame);
    core_.outbox().clear();
    for (auto& request : std::exchange(core_.reports(), {}))
      reporter_.submit(std::move(request), core_.policy());
  }

  void send_reports() {
    doorbell_.reset();
    for (const auto& [request, answer] : reporter_.take_finished()) {
      if (core_.is_connected({request.link, request.key}))
        listener_.send(static_cast<std::uint32_t>(request.link), answer);
    }
  }

  BusDirectory bus_;
  DataLock lock_;
  store::Database database_;
  std::unique_ptr<store::Transaction> transaction_;
  state::State state_{*transaction_};
  core::Core core_;
  transport::Doorbell doorbell_;
  transport::Listener listener_;
  Verifier verifier_;
  std::optional<monitor::Monitor> monitor_;
  Reporter reporter_{database_, bus_.data() / "scratch", doorbell_};
  RetentionLog retention_log_{state_.log.horizon};
  std::string endpoint_;
  Time committed_at_;
  Time disk_checked_;
};

Broker::Broker(const BusDirectory& bus, Mode mode) {
  const auto policy_text = read_valid_policy(bus);
  store::refuse_newer_format(bus.data() / "db");
  refuse_backup(bus);
  raise_descriptor_limit();
  engine_ =
      std::make_unique<Engine>(bus, mode, policy_text, identity::load_key_file(bus.key_file(broker_name)));
}

Broker::~Broker() = default;

const std::string& Broker::endpoint() const { return engine_->endpoint(); }
void Broker::monitor(const std::filesystem::path& pulse_file) { engine_->monitor(pulse_file); }
void Broker::run(const std::stop_token& stop) { engine_->run(stop); }

BackgroundBroker::BackgroundBroker(const BusDirectory& bus, Mode mode)
    : broker_(bus, mode), thread_([this](const std::stop_token& stop) {
        try {
          broker_.run(stop);
        } catch (const Error& error) {
          spdlog::error("The broker stopped: {}", error.what());
        }
      }) {}

}  // namespace sealbus::broker
