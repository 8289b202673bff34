#include "core/core.hpp"

#include "base/names.hpp"
#include "core/keys/succession.hpp"
#include "policy/load.hpp"

namespace sealbus::core {
namespace {

void record_policy(Context& context, const std::string& text) {
  const auto* last = context.state.views.policy.find();
  const auto entry = last != nullptr ? context.state.log.entry(Id{last->id}) : std::nullopt;
  if (entry && wire::view(entry->root<fb::Entry>().event_as_PolicyLoaded()->text()) == text) return;
  context.record(fb::PolicyLoadedT{.text = text});
}

Context start(state::State& state, identity::KeyFile broker, const std::string& policy_text, Time now) {
  Context context(state, broker);
  adopt_broker_key(context, std::move(broker));
  context.now = now;
  context.policy = policy::load_policy(policy_text, "sealbus.toml").or_throw();
  state.chain.resume(context.broker.bus.id, context.broker.key, now);
  record_successions(context);
  record_policy(context, policy_text);
  return context;
}

}  // namespace

Core::Core(state::State& state, identity::KeyFile broker, const std::string& policy_text, Time now)
    : context_(start(state, std::move(broker), policy_text, now)) {}

std::optional<identity::PublicKey> Core::admit(const identity::Bytes32& curve_key, Time now) {
  context_.now = now;
  const auto* known = context_.state.views.curve_keys.find(state::curve_key_part(curve_key));
  if (known == nullptr || !switchboard_.check_key(identity::KeyId{known->id}, true)) return std::nullopt;
  return identity::PublicKey::from_bytes(context_.state.views.keys.find(known->id)->certificate->public_key);
}

void Core::adopt(identity::KeyFile broker, Time now) {
  context_.now = now;
  adopt_broker_key(context_, std::move(broker));
  context_.state.chain.sign_with(context_.broker.key);
  record_successions(context_);
  switchboard_.spread_key_news();
  switchboard_.review();
}

const identity::SecretKey* Core::handshake_key() const { return handshake_secret(context_.broker); }

bool Core::is_connected(const Peer& peer) {
  const Link* link = switchboard_.find(peer.link);
  return link != nullptr && link->key == peer.key;
}

void Core::receive(const Peer& peer, const fb::Request& request, std::span<const Digest> digests, Time now) {
  context_.now = now;
  // A connection is authenticated once, so its key is checked again with every frame.
  const auto* hello = request.body_as_Hello();
  const Link* known = switchboard_.find(peer.link);
  auto agent = switchboard_.check_key(
      peer.key, hello != nullptr ? hello->renewing() : known != nullptr && known->errand == renew_errand);
  if (!agent) return reject(peer, agent.denial(), now);
  if (context_.disk.standing(*agent) == DiskShares::Standing::far_over)
    return reject(peer, context_.disk.denial(*agent), now);
  const Id first = context_.state.log.next();
  converse(peer, *agent, request, digests);
  const auto entries = (raw(context_.state.log.next()) - raw(first)) / state::ids_per_entry;
  context_.disk.charge(*agent, entries * DiskShares::entry_bytes);
}

void Core::converse(const Peer& peer, const std::string& agent, const fb::Request& request,
                    std::span<const Digest> digests) {
  const Time now = context_.now;
  if (const auto* hello = request.body_as_Hello()) {
    switchboard_.greet(peer.link, peer.key, agent, *hello);
    if (hello->stream() != 0 && is_connected(peer)) resets_.on_resumed(*switchboard_.find(peer.link));
    return;
  }
  if (!is_connected(peer)) {
    return reject(peer, code::not_connected("The broker does not know this connection.", "Say Hello again."),
                  now);
  }
  Link& link = *switchboard_.find(peer.link);
  link.last_heard = now;
  if (const auto denial = handle(link, request, digests)) reject(peer, *denial, now);
  route();
}

std::optional<Denial> Core::handle(Link& link, const fb::Request& request, std::span<const Digest> digests) {
  if (const auto* batch = request.body_as_Batch()) return intake_.submit(link, *batch, digests);
  if (!link.errand.empty() && request.body_as_Ping() == nullptr) return beyond_errand(link);
  if (const auto* flow = request.body_as_Flow()) {
    switchboard_.flow(link, *flow);
  } else if (const auto* subscribe = request.body_as_Subscribe()) {
    switchboard_.subscribe(link, *subscribe);
  } else if (const auto* await = request.body_as_Await()) {
    await->cancel() ? answers_.cancel(link, Id{await->call()}) : answers_.await(link, Id{await->call()});
  } else if (request.body_as_OfferReset() != nullptr) {
    resets_.on_offer(link);
  } else if (const auto* ping = request.body_as_Ping()) {
    link.last_heard += wire::time_to_carry(ping->long_frame());
    wire::Builder builder(64);
    context_.send(link.id, builder, fb::CreatePong(builder, ping->number(), ping->long_frame()));
  }
  return std::nullopt;
}

void Core::reject(const Peer& peer, const Denial& denial, Time now) {
  context_.now = now;
  switchboard_.refuse(peer.link, peer.key, denial);
}

void Core::disconnect(LinkId link, Time now) {
  context_.now = now;
  switchboard_.disconnect(link);
}

void Core::keep_alive(const Peer& peer, Time now) {
  if (!is_connected(peer)) return;
  auto& last_heard = switchboard_.find(peer.link)->last_heard;
  last_heard = std::max(last_heard, now);
}

Allowance Core::allowance(identity::KeyId key) {
  const auto& agent = context_.state.views.keys.find(key)->certificate->name;
  return {agent, context_.limits_of(agent), static_cast<bool>(switchboard_.check_key(key, true))};
}

void Core::set_free_disk(std::uint64_t bytes) {
  set_disk_full(bytes < limits::free_disk_bytes);
  context_.disk.set_free(bytes, context_.policy->limits.disk_reserve);
}

void Core::save() {
  switchboard_.save();
  denials_.report_all();
  watch_.save_all();
}

void Core::route() {
  // Routing a tree can issue notices, which are trees too.
  while (!context_.unrouted.empty() || context_.quarantines_changed) {
    if (std::exchange(context_.quarantines_changed, false)) follow_quarantines();
    for (const auto& tree : std::exchange(context_.unrouted, {})) {
      topics_.route(*tree);
      watch_.observe(tree, dispatcher_.route(tree));
    }
  }
}

void Core::follow_quarantines() {
  switchboard_.review();
  dispatcher_.stop_quarantined();
  answers_.review();
  topics_.review();
  context_.sidings_may_move = true;
}

bool Core::advance(Time now) {
  context_.now = now;
  if (context_.accounts.begin_round()) {
    topics_.review();
    answers_.review();
  }
  denials_.tick();
  switchboard_.tick();
  route();
  const bool is_recalling = recaller_.advance();
  resets_.advance();
  dispatcher_.pump([this](std::string_view tool) { return recaller_.delays(tool); });
  route();
  const bool has_answers = answers_.pump();
  const bool has_messages = topics_.pump();
  const bool is_watching = watch_.pump();
  // A recall that is under way reads the log as it goes.
  const bool has_expired = !is_recalling && retention_.advance();
  context_.state.chain.sign_if_due(now);
  return is_watching || is_recalling || has_expired || has_messages || has_answers;
}

}  // namespace sealbus::core
