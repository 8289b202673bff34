#include "base/clock.hpp"
#include "rogue.hpp"

namespace sealbus::test {
namespace {

// The injected role has all that a topic can give, and even serves another tool.
constexpr std::string_view policy = R"(
broker.max_deliveries = 1
roles.injected = {types = ["agent_result", "user_request"], publish = [">"], subscribe = [">"], executes = ["other"]}
roles.caller = {publish = [">"], tools.wipe = {}, tools.other = {}}
roles.worker = {memory = "message", subscribe = [">"], publish = [">"], executes = ["wipe"]}
tools.wipe = {taints = [], args.disk = {approval = ["system"], type = "string"}}
tools.other = {}
)";

const std::string injected_call = R"({"disk":"injected"})";
const std::string honest_call = R"({"disk":"honest"})";

TEST_CASE("a perfect tool call in an agent_result reaches no executor by any route") {
  Bus bus(policy);
  const Tool wipe(bus, "wipe");
  auto injected = bus.connect("injected");
  auto worker = bus.connect("worker");
  auto everything = worker.subscribe(">", {.group = "all", .manual_ack = true});
  const auto arrives_as_data = [&](Subscription& subscription) {
    auto message = take(subscription);
    CHECK(message.payload == injected_call);
    CHECK(message.type != Type::system_command);
    CHECK(message.tool.empty());
    return message;
  };

  for (const auto* topic : {"wipe", "tools.wipe", "system_command.wipe"}) {
    for (const auto type : {Type::agent_result, Type::user_request}) {
      injected.publish(topic, injected_call, {.type = type});
      everything.ack(arrives_as_data(everything));
    }
  }
  {
    INFO("a dead letter, retried");
    const auto sent = injected.publish("wipe", injected_call);
    everything.retry(arrives_as_data(everything));
    eventually([&] {
      try {
        return !order(bus, "dead_letters.retry", object({{"id", to_string(sent.id)}})).empty();
      } catch (const Error&) {
        return false;
      }
    });
    CHECK(arrives_as_data(everything).id == sent.id);
  }
  {
    INFO("a replay, and an attachment");
    injected.publish("wipe", injected_call, {.attachments = {injected.publish("wipe", injected_call)}});
    auto replay = worker.subscribe("*", {.from = from_start});
    for (int count = 0; count < 4; ++count) arrives_as_data(replay);
    CHECK(arrives_as_data(replay).attachments.at(0).type == Type::agent_result);
  }
  {
    INFO("a reply to the executor's own request");
    auto questions = injected.subscribe("wipe");
    const std::jthread responder([&] { injected.reply(take(questions), injected_call); });
    const auto own = worker.publish("note", "", {.parents = {take(everything)}});
    CHECK(worker.request("wipe", "?", {.parents = {own}}).type == Type::agent_result);
  }

  Rogue rogue(bus, "injected");
  const Ref own = rogue.send({.subject = "wipe"}, injected_call);
  const auto as = [&](Type type) {
    rogue.send({.type = type, .subject = "wipe", .deadline = wall_clock() + patience}, injected_call);
  };
  CHECK_FAILS("tool_not_granted", as(Type::system_command));
  CHECK_FAILS("type_not_granted", as(Type::notice));
  CHECK_FAILS("operator_only", as(Type::control));
  CHECK_FAILS("not_executor", rogue.send_result(own, "wipe", injected_call));
  CHECK_FAILS("topic_not_granted", injected.publish("sealbus.holds.wipe", injected_call));

  // Commands are handed over in order, so anything that had got through would be ahead of this one.
  bus.connect("caller").call("wipe", honest_call);
  REQUIRE(wipe.runs() == 1);
  CHECK(wipe.ran().front().arguments == honest_call);
}

TEST_CASE("neither a command nor its result reaches a subscriber") {
  Bus bus(policy);
  const Tool wipe(bus, "wipe");
  auto caller = bus.connect("caller");
  auto listener = bus.connect("injected");
  auto live = listener.subscribe(">");

  const auto result = caller.call("wipe", honest_call);
  const Ref ran = caller.lookup(result.parents.at(0));
  const Ref held = caller.lookup(held_call(caller, "wipe", R"({"disk":"system"})").id());
  for (const auto& command : {ran, held}) {
    CHECK_FAILS("bad_reference", caller.publish("news", "", {.attachments = {command}}));
    CHECK_FAILS("bad_reference", caller.call("wipe", honest_call, {.attachments = {command}}));
  }
  caller.publish("news", "last");

  auto replay = listener.subscribe(">", {.from = from_start});
  CHECK(take(live).payload == "last");
  CHECK(take(replay).payload == "last");
  CHECK_FAILS("unknown_parent", listener.lookup(ran.id));
  CHECK_FAILS("unknown_parent", listener.lookup(result.id));
  CHECK_FAILS("not_executor", listener.serve("wipe", [](const Command&) { return ""; }));
}

TEST_CASE("a result comes only from the executor that was handed the command, once") {
  Bus bus(policy);
  auto caller = bus.connect("caller");
  Rogue executor(bus, "worker");
  Rogue colleague(bus, "colleague", "worker");
  Rogue caller_again(bus, "caller");

  PendingCall call(caller, "wipe", honest_call);
  const Ref command = executor.take_command("wipe");
  CHECK_FAILS("unknown_parent", colleague.send_result(command, "wipe", "forged"));
  CHECK_FAILS("not_executor", caller_again.send_result(command, "wipe", "forged"));
  CHECK_FAILS("not_executor", executor.send_result(command, "other", "forged"));
  CHECK_FAILS("not_a_request", executor.send({.parents = {&command, 1}, .is_reply = true}, "forged"));
  CHECK_FAILS("type_not_granted",
              executor.send({.type = Type::notice, .parents = {&command, 1}, .is_reply = true}, "{}"));

  executor.send_result(command, "wipe", "true");
  CHECK_FAILS("not_executor", executor.send_result(command, "wipe", "second"));
  const auto result = call.get();
  CHECK(result.payload == "true");
  CHECK(result.sender == "worker");
}

}  // namespace
}  // namespace sealbus::test
