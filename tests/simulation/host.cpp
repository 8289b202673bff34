#include "simulation/host.hpp"

#include "simulation/history.hpp"
#include "simulation/policies.hpp"

namespace sealbus::simulation {
namespace {

identity::KeyFile draw_broker_key(Dice& dice, const identity::SecretKey& operator_key) {
  const identity::SecretKey key(dice.bytes<32>());
  return {
      "broker", key, {dice.bytes<16>(), {"ipc://simulated"}, key.public_key(), operator_key.public_key()}};
}

}  // namespace

Host::Host(const Plan& plan, Dice& dice, Report& report)
    : policy_file(usual_policy()),
      operator_key(dice.bytes<32>()),
      broker(draw_broker_key(dice, operator_key)),
      plan_(plan),
      dice_(dice),
      report_(report),
      model_(report, std::string(wire::text_of(broker.bus.id)),
             std::string(wire::text_of(broker.key.public_key().bytes()))) {
  start();
}

void Host::tell(const std::function<std::string()>& line) const {
  if (plan_.history != nullptr)
    *plan_.history << fmt::format("{:>9} ms  {}\n", (now - started_).count(), line());
}

void Host::note(const std::string& what) {
  ++report_.counts[what];
  tell([&] { return "** " + what; });
}

void Host::add_to_fingerprint(std::string_view bytes) {
  report_.fingerprint = report_.fingerprint * 31 + std::hash<std::string_view>{}(bytes);
}

void Host::start() {
  try {
    if (is_stormy && dice_.one_in(5)) running_.emplace(disk_, broker, draw_broken_policy(dice_), now);
  } catch (const Error&) {
    note("a start with a broken policy");
  }
  if (!running_) running_.emplace(disk_, broker, policy_file, now);
  commit();
}

void Host::stop(bool is_crash) {
  running_.reset();
  if (is_crash) disk_.lose_power();
  for (const auto& [id, cable] : std::exchange(cables_, {})) cable->broker_has_left = true;
  model_.restarting(disk_, is_crash);
  if (plan_.sabotage.edit_disk) plan_.sabotage.edit_disk(disk_);
  now += Duration(dice_.below(2000));
}

void Host::restart_cleanly() {
  note("a clean restart");
  running_->core.save();
  running_->state.chain.sign(now);
  commit();
  stop(false);
  start();
}

std::shared_ptr<Cable> Host::dial(const std::string& agent, const identity::PublicKey& key) {
  const auto admitted = running_->core.admit(key.curve, now);
  if (!admitted) return nullptr;
  model_.connected(++last_cable_, agent);
  return cables_[last_cable_] = std::make_shared<Cable>(Cable{last_cable_, agent, *admitted});
}

void Host::hang_up(Cable& cable) {
  cable.client_has_left = true;
  model_.closed(cable.id);
}

void Host::round(Crash crash) {
  auto& core = running_->core;
  std::vector<std::shared_ptr<Cable>> cables;
  cables.reserve(cables_.size());
  for (const auto& [id, cable] : cables_)
    cables.insert(cables.begin() + dice_.below(cables.size() + 1), cable);
  for (const auto& cable : cables) carry(*cable);
  core.advance(now);
  core.reports().clear();

  if (plan_.sabotage.sends_before_commit) deliver(SIZE_MAX);
  const bool is_due = !core.outbox().empty() || std::chrono::abs(now - committed_at_) >= Duration(100);
  if (is_due && crash != Crash::before_commit) commit();
  if (crash == Crash::while_sending) deliver(dice_.below(core.outbox().size() + 1));
  if (crash != Crash::none) {
    constexpr std::array moments{"", "before the commit", "after the commit", "while sending"};
    note(fmt::format("a crash {}", moments.at(static_cast<std::size_t>(crash))));
    stop(true);
    return start();
  }
  deliver(SIZE_MAX);
  for (const auto& cable : cables) {
    // The broker hears late of a connection's end.
    if (!cable->client_has_left || !cable->to_broker.empty() || (is_stormy && !dice_.one_in(30))) continue;
    core.disconnect(core::LinkId{cable->id}, now);
    cables_.erase(cable->id);
  }
}

void Host::carry(Cable& cable) {
  auto& frames = cable.to_broker;
  const bool is_slow = is_stormy && !frames.empty() && dice_.one_in(cable.client_has_left ? 1 : 3);
  for (auto count = is_slow ? dice_.below(2) : frames.size(); count > 0 && !frames.empty(); --count) {
    const auto fate = is_stormy ? dice_.below(300) : SIZE_MAX;
    if (fate < 3 && frames.size() > 1) {
      note("frames swapped");
      std::swap(frames[0], frames[1]);
    }
    auto frame = std::move(frames.front());
    frames.pop_front();
    if (fate == 3) {
      note("a frame lost");
      continue;
    }
    if (fate >= 4 && fate < 10) {
      note("a frame repeated");
      frames.insert(frames.begin() + dice_.below(frames.size() + 1), frame);
    }
    receive(cable, std::move(frame));
  }
}

void Host::receive(const Cable& cable, std::string bytes) {
  auto& core = running_->core;
  if (plan_.sabotage.bend_policy) plan_.sabotage.bend_policy(const_cast<policy::Policy&>(*core.policy()));
  const core::Peer peer{core::LinkId{cable.id}, cable.key.id()};
  const wire::Buffer frame(std::move(bytes));
  const auto* request = wire::read_request(frame);
  tell([&] {
    return fmt::format("{}#{} -> {}", cable.agent, cable.id, request ? describe(*request) : "garbage");
  });
  if (request == nullptr) return core.reject(peer, code::malformed("It is no Request.", "Send one."), now);
  model_.heard(cable.id, *request);

  const auto* batch = request->body_as_Batch();
  if (batch == nullptr) return core.receive(peer, *request, {}, now);
  auto digests = wire::verify_batch(*batch, broker.bus.id, cable.key);
  if (plan_.sabotage.trusts_signatures && !wire::check_batch(*batch)) digests = wire::digest_batch(*batch);
  digests ? core.receive(peer, *request, *digests, now) : core.reject(peer, digests.denial(), now);
}

void Host::commit() {
  running_->state.views.flush();
  const auto batch = disk_.take_batch();
  if (!plan_.sabotage.skips_syncs) disk_.sync();
  committed_at_ = now;
  for (const auto& write : batch) {
    if (write.family != Family::log || !write.value) continue;
    add_to_fingerprint(*write.value);
    tell([&] {
      return fmt::format("    log {}: {}", raw(state::last_id(write.key)),
                         describe(*flatbuffers::GetRoot<fb::Entry>(write.value->data())));
    });
  }
  model_.committed(batch);
}

void Host::deliver(std::size_t most) {
  auto frames = std::exchange(running_->core.outbox(), {});
  frames.resize(std::min(frames.size(), most));
  if (plan_.sabotage.edit_frames) plan_.sabotage.edit_frames(frames);
  for (const auto& outgoing : frames) {
    auto& cable = *cables_.at(static_cast<std::uint32_t>(outgoing.link));
    const auto& response = outgoing.frame.root<fb::Response>();
    add_to_fingerprint(outgoing.frame.bytes());
    tell([&] { return fmt::format("{}#{} <- {}", cable.agent, cable.id, describe(response)); });
    model_.sent(cable.id, response);
    cable.to_client.push_back(outgoing.frame);
  }
}

}  // namespace sealbus::simulation
