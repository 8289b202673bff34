// A full disk and a slow link, which the core is told of instead of meeting them.
#include <atomic>
#include <future>

#include "admin/operator.hpp"
#include "bus/raw.hpp"
#include "core/core.hpp"
#include "store/database.hpp"
#include "transport/listener.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

constexpr std::string_view policy_text = R"(
roles.caller = {publish = ["news"], tools.work = {}}
roles.worker = {publish = ["news"], executes = ["work"]}
tools.work = {taints = []}
)";

struct StoppedBus : Bus {
  StoppedBus() : Bus(policy_text) {
    add("caller");
    std::filesystem::copy_file(add("worker"), old_key);
    admin().rotate_key("worker", 1h);
    stop();
  }

  std::filesystem::path old_key = directory().key_file("worker-before");
};

/// A bus's real core, data and socket, under a loop whose disk and clock the test sets.
struct Hardship {
  void serve_round() {
    listener.wait(1ms, -1);
    const Time now = wall_clock() + skipped.load();
    while (!is_paused) {
      const auto inbound = listener.receive();
      if (!inbound) break;
      const auto& request = *wire::read_request(inbound->frame);
      const auto* batch = request.body_as_Batch();
      core.set_disk_full(is_full);
      core.receive({core::LinkId{inbound->caller.connection}, inbound->caller.key_id}, request,
                   batch != nullptr ? wire::digest_batch(*batch) : std::vector<Digest>(), now);
    }
    core.advance(now);
    if (is_mute) return;
    for (const auto& [link, frame] : std::exchange(core.outbox(), {})) {
      listener.send(static_cast<std::uint32_t>(link), frame);
    }
  }

  StoppedBus bus;
  identity::KeyFile key = identity::load_key_file(bus.directory().key_file("broker"));
  store::Database database{bus.directory().data() / "db"};
  std::unique_ptr<store::Transaction> writer = database.writer();
  state::State state{*writer};
  core::Core core{state, key, std::string(policy_text), wall_clock()};
  transport::Listener listener{key.key, bus.endpoint(), [this](const identity::Bytes32& curve) {
                                 return core.admit(curve, wall_clock());
                               }};
  std::atomic<bool> is_full = false;
  std::atomic<bool> is_paused = false;
  std::atomic<bool> is_mute = false;
  std::atomic<Duration> skipped{};
  std::jthread loop{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) serve_round();
  }};
};

}  // namespace

TEST_CASE_FIXTURE(Hardship, "a full disk takes only awaited results, small orders and the operator's") {
  auto caller = bus.connect("caller");
  RawClient worker(bus.add("worker"));
  REQUIRE(worker.hello() == "Welcome");
  wire::Builder builder;
  worker.send(builder, fb::CreateSubscribeDirect(builder, 1, nullptr, "work"));
  REQUIRE(worker.outcome() == "Subscribed");
  worker.grant(1);
  auto call = std::async(std::launch::async, [&] { return caller.call("work", "{}").payload; });
  const auto& parcel = *worker.parcels().Get(0);
  const Ref command{Id{parcel.first_id()}, wire::digest_batch(*parcel.batch())[0]};
  is_full = true;

  const wire::Draft result{
      .type = Type::tool_result, .subject = "work", .parents = {&command, 1}, .is_reply = true};
  const auto outcome_of = [&](std::uint64_t counter, std::initializer_list<wire::Draft> drafts) {
    wire::Builder headers;
    wire::BatchBuilder tree(worker.stream, counter);
    for (const auto& draft : drafts) tree.add(wire::write_header(headers, draft), "sixteen of salt.", "done");
    worker.send(worker.signed_frame(tree));
    return worker.outcome();
  };
  CHECK(outcome_of(0, {result, {.subject = "news"}}) == "disk_full");
  REQUIRE(worker.hello() == "Welcome");
  CHECK(outcome_of(0, {result}) == "Receipts");
  CHECK(call.get() == "done");
  CHECK(outcome_of(1, {result}) == "disk_full");

  const auto padded = "{" + std::string(limits::order_bytes_on_full_disk, ' ') + "}";
  CHECK_FAILS("disk_full", caller.publish("news", ""));
  CHECK_FAILS("disk_full", caller.control("lookup", padded));
  CHECK(caller.lookup(command.id).digest == command.digest);
  CHECK_NOTHROW(Client(bus.directory().key_file("operator")).control("status", padded));
}

TEST_CASE_FIXTURE(Hardship, "a result gets through a full disk though a refused message was ahead of it") {
  auto worker = bus.connect("worker");
  std::optional<PendingReceipt> ahead;
  const std::jthread serving([&](const std::stop_token& stop) {
    const auto handler = [&](const Command&) {
      is_paused = is_full = true;
      ahead = worker.publish_async("news", "ahead");
      return "done";
    };
    worker.serve("work", handler, stop);
  });
  auto call =
      std::async(std::launch::async, [&] { return bus.connect("caller").call("work", "{}").payload; });
  eventually([&] { return is_paused.load(); });
  // The harder case is when the result is queued before the refusal comes.
  static_cast<void>(call.wait_for(100ms));
  is_paused = false;
  CHECK(call.get() == "done");
  CHECK_FAILS("disk_full", ahead.value().get());
}

TEST_CASE_FIXTURE(Hardship, "a command that is on its way when the executor's key changes still runs") {
  auto caller = bus.connect("caller");
  const Executor worker(Client(bus.old_key), "work", [](const Command&) { return "done"; });
  caller.call("work", "{}");
  is_mute = true;
  auto call = std::async(std::launch::async, [&] { return caller.call("work", "{}").payload; });
  static_cast<void>(call.wait_for(100ms));
  std::filesystem::rename(bus.add("worker"), bus.old_key);
  // Longer than a client takes to notice.
  static_cast<void>(call.wait_for(1s));
  is_mute = false;
  CHECK(call.get() == "done");
}

TEST_CASE_FIXTURE(Hardship, "the broker waits for an announced frame as long as the slowest link takes") {
  RawClient slow(bus.add("caller"));
  RawClient silent(bus.add("caller"));
  REQUIRE(slow.hello() == "Welcome");
  REQUIRE(silent.hello() == "Welcome");
  wire::Builder builder;
  slow.send(builder, fb::CreatePing(builder, 1, limits::payload_bytes));
  CHECK(slow.receive().body_as_Pong()->long_frame() == limits::payload_bytes);

  skipped = 8min;
  CHECK(silent.outcome() == "not_connected");
  slow.submit(slow.signed_frame(slow.tree(0, "news", {"at last"})));
  skipped = 9min;
  CHECK(slow.outcome() == "not_connected");
}
