// Each promise is broken from outside the product, and the model must name that promise.
#include <doctest/doctest.h>

#include <algorithm>

#include "simulation/run.hpp"

namespace sealbus::simulation {
namespace {

void check_caught(Promise promise, const Sabotage& sabotage) {
  bool is_caught = false;
  for (std::uint64_t seed = 1; seed <= 40 && !is_caught; ++seed) {
    const auto breaches = run({.seed = seed, .steps = 500, .sabotage = sabotage}).breaches;
    is_caught = std::ranges::count(breaches, promise, &Breach::promise) > 0;
    if (is_caught) CHECK(run({.seed = seed, .steps = 500}).breaches.empty());
  }
  CHECK(is_caught);
}

/// Changes each row of a view whenever the broker starts.
template <typename Row>
Sabotage editing_rows(state::View view, void (*edit)(typename Row::NativeTableType&)) {
  return {.edit_disk = [=](Disk& disk) {
    for (const auto& [key, value] : Disk::Rows(disk.rows(Family::views))) {
      if (!key.starts_with(static_cast<char>(view))) continue;
      typename Row::NativeTableType row;
      flatbuffers::GetRoot<Row>(value.data())->UnPackTo(&row);
      edit(row);
      wire::Builder builder;
      builder.Finish(Row::Pack(builder, &row));
      disk.put(Family::views, key, wire::finished(builder));
    }
  }};
}

/// Changes each frame on its way out.
Sabotage editing_frames(void (*edit)(fb::ResponseBodyUnion&)) {
  return {.edit_frames = [=](std::vector<core::Outgoing>& frames) {
    for (auto& outgoing : frames) {
      fb::ResponseT response;
      outgoing.frame.root<fb::Response>().UnPackTo(&response);
      edit(response.body);
      wire::Builder builder;
      builder.Finish(fb::Response::Pack(builder, &response));
      outgoing.frame = wire::Buffer(builder);
    }
  }};
}

TEST_CASE("sabotage 1: signatures go unchecked, or revocations are forgotten") {
  check_caught(Promise::signed_only, {.trusts_signatures = true});
  check_caught(Promise::signed_only,
               editing_rows<fb::Key>(state::View::keys, [](auto& key) { key.revoked = false; }));
}

TEST_CASE("sabotage 2: approvals are skipped, or a command goes to another tool's feed") {
  check_caught(Promise::allowed_only, {.bend_policy = [](policy::Policy& policy) {
                 auto& pay = policy.tools.at("pay");
                 pay.accepts.add_all(std::exchange(pay.approval_tags, {}));
               }});
  check_caught(Promise::allowed_only, editing_frames([](auto& body) {
                 if (auto* delivery = body.AsDelivery()) delivery->feed = 1;
               }));
}

TEST_CASE("sabotage 3: a restart forgets what agents read, or what was stored") {
  check_caught(Promise::taint_grows,
               editing_rows<fb::Agent>(state::View::agents, [](auto& agent) { agent.exposure.clear(); }));
  check_caught(Promise::taint_grows,
               editing_rows<fb::Stored>(state::View::stores, [](auto& stored) { stored.here.clear(); }));
}

TEST_CASE("sabotage 4: frames leave before the commit, the disk does not sync, or a group loses its place") {
  check_caught(Promise::durable, {.sends_before_commit = true});
  check_caught(Promise::durable, {.skips_syncs = true});
  check_caught(Promise::durable,
               editing_rows<fb::Queue>(state::View::queues, [](auto& queue) { queue.leases.clear(); }));
}

TEST_CASE("sabotage 5: every tool counts as idempotent, a restart requeues, or no caller is told") {
  check_caught(Promise::at_most_once, {.bend_policy = [](policy::Policy& policy) {
                 for (auto& tool : policy.tools) tool.second.idempotent = true;
               }});
  check_caught(Promise::at_most_once, editing_rows<fb::Call>(state::View::calls, [](auto& call) {
                 if (call.stage != fb::Stage::running) return;
                 call.stage = fb::Stage::queued;
                 call.dispatches = 0;
               }));
  check_caught(Promise::at_most_once, editing_frames([](auto& body) {
                 if (body.AsReply() != nullptr) body.Set(fb::PongT{});
               }));
}

TEST_CASE("sabotage 6: a refusal has no record, or a receipt denies what the log allows") {
  check_caught(Promise::recorded, editing_frames([](auto& body) {
                 if (auto* refusal = body.AsRefusal()) refusal->id = 0;
               }));
  check_caught(Promise::recorded, editing_frames([](auto& body) {
                 auto* receipts = body.AsReceipts();
                 if (receipts == nullptr || receipts->stamps.size() < 2) return;
                 receipts->stamps.front()->verdict = fb::Verdict::denied;
               }));
}

TEST_CASE("sabotage 7: a role may publish or hear more than the policy says") {
  check_caught(Promise::granted,
               {.bend_policy = [](policy::Policy& policy) { policy.roles.at("scout").publish = {">"}; }});
  check_caught(Promise::granted,
               {.bend_policy = [](policy::Policy& policy) { policy.roles.at("analyst").subscribe = {">"}; }});
}

}  // namespace
}  // namespace sealbus::simulation
