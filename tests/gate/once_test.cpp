#include <semaphore>

#include "rogue.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view policy = R"(
broker.max_deliveries = 2
roles.caller = {opens_sessions = true, tools = {pay = {}, read = {}}}
roles.worker = {memory = "message", executes = ["pay", "read"]}
tools.pay = {taints = [], args.to.optional = true}
tools.read = {taints = [], idempotent = true}
)";

struct Fixture {
  Bus bus{policy};
  Client caller = bus.connect("caller");
  std::counting_semaphore<> may_finish{0};
  ToolHandler slowly = [this](const Command&) {
    return may_finish.try_acquire_for(patience) ? "done" : "stuck";
  };
};

const SendOptions keyed{.idempotency_key = "invoice-7"};

TEST_CASE_FIXTURE(Fixture, "when its executor vanishes, only an idempotent command runs again") {
  PendingCall paying(caller, "pay", "{}", keyed);
  PendingCall reading(caller, "read", "{}");
  Rogue payer(bus, "payer", "worker");
  Rogue reader(bus, "reader", "worker");
  payer.take_command("pay");
  const Id first_attempt = reader.take_command("read").id;
  const Tool pay(bus, "pay");
  const Tool read(bus, "read");
  SUBCASE("its connection is cut") {
    remove_agent(bus, "payer");
    remove_agent(bus, "reader");
  }
  SUBCASE("it dies while the broker is down") {
    bus.stop();
    payer.stop();
    reader.stop();
    bus.start();
  }

  CHECK_FAILS("outcome_unknown", paying.get());
  CHECK(reading.get().parents == std::vector{first_attempt});
  CHECK_FAILS("outcome_unknown", caller.call("pay", "{}", keyed));
  bus.restart();
  caller.call("pay", R"({"to":"next"})");
  CHECK(pay.runs() == 1);
  CHECK(read.runs() == 1);
}

TEST_CASE_FIXTURE(Fixture, "an idempotent command is tried only max_deliveries times") {
  PendingCall call(caller, "read", "{}");
  Rogue executor(bus, "worker");
  for (int attempt = 0; attempt < 2; ++attempt) {
    executor.take_command("read");
    executor.give_up();
  }
  CHECK_FAILS("outcome_unknown", call.get());
}

TEST_CASE_FIXTURE(Fixture, "a late result replaces an unknown outcome") {
  PendingCall call(caller, "pay", "{}", keyed);
  Rogue executor(bus, "worker");
  const auto command = executor.take_command("pay");
  executor.give_up();
  CHECK_FAILS("outcome_unknown", call.get());
  executor.send_result(command, "pay", "paid");
  CHECK(caller.call("pay", "{}", keyed).payload == "paid");
}

TEST_CASE_FIXTURE(Fixture, "a broker restart loses neither a running nor a queued command") {
  const Tool pay(bus, "pay", slowly);
  PendingCall running(caller, "pay", "{}");
  eventually([&] { return pay.runs() == 1; });
  PendingCall queued(caller, "pay", "{}");
  await_count(bus, "queued", 1);

  SUBCASE("the tool finishes while the broker is away") {
    bus.stop();
    may_finish.release(2);
    bus.start();
  }
  SUBCASE("the tool finishes afterwards") {
    bus.restart();
    await_count(bus, "connections", 2);
    may_finish.release(2);
  }
  CHECK(running.get().payload == "done");
  CHECK(queued.get().payload == "done");
  CHECK(pay.runs() == 2);
}

TEST_CASE_FIXTURE(Fixture, "a command that nobody took by its deadline never runs") {
  const auto late = error_of([&] { caller.call("pay", "{}", {.idempotency_key = "k", .timeout = 200ms}); });
  CHECK(late.kind() == ErrorKind::timed_out);
  await_count(bus, "queued", 0);
  const Tool pay(bus, "pay");
  const auto result = caller.call("pay", "{}", {.idempotency_key = "k"});
  CHECK(result.parents.at(0) != late.id());
  CHECK(pay.runs() == 1);

  Rogue rogue(bus, "caller");
  CHECK_FAILS("deadline_passed",
              rogue.send({.type = Type::system_command, .subject = "pay", .deadline = Time(1s)}, "{}"));
}

TEST_CASE_FIXTURE(Fixture, "a queued command is judged again when it leaves") {
  PendingCall call(caller, "pay", R"({"to":"eve"})");
  await_count(bus, "queued", 1);
  bus.reload(
      "roles.caller.tools.pay = {}\nroles.worker.executes = ['pay']\ntools.pay.args.to.one_of = ['ann']");
  const Tool pay(bus, "pay");
  CHECK_FAILS("policy_changed", call.get());
  CHECK(pay.runs() == 0);
}

TEST_CASE_FIXTURE(Fixture, "an idempotency key gets the first result") {
  const Tool pay(bus, "pay", slowly);
  const Tool spare(bus, "pay", slowly, "spare");
  auto twin = bus.connect("caller");
  PendingCall first(caller, "pay", "{}", keyed);
  PendingCall second(twin, "pay", "{}", keyed);
  eventually([&] { return pay.runs() + spare.runs() > 0; });
  CHECK_FAILS("idempotency_conflict", caller.call("pay", R"({"to":"eve"})", keyed));
  may_finish.release(2);
  const Id result = first.get().id;
  CHECK(second.get().id == result);

  bus.restart();
  CHECK(caller.call("pay", "{}", keyed).id == result);
  CHECK_FAILS("idempotency_conflict", caller.call("pay", R"({"to":"eve"})", keyed));
  CHECK_FAILS("idempotency_conflict",
              caller.call("pay", "{}", {.session = caller.open_session(), .idempotency_key = "invoice-7"}));
  CHECK(pay.runs() + spare.runs() == 1);

  INFO("each caller has keys of its own");
  CHECK(bus.connect("other", "caller").call("pay", "{}", keyed).id != result);
}

TEST_CASE_FIXTURE(Fixture, "what a handler throws is a failed result, and is not retried") {
  const Tool read(bus, "read", [](const Command&) -> std::string { throw std::runtime_error("no disk"); });
  const auto result = caller.call("read", "{}");
  CHECK(result.failed);
  CHECK(result.payload == "no disk");
  CHECK(read.runs() == 1);
}

}  // namespace
}  // namespace sealbus::test
