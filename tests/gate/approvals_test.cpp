#include "support.hpp"

namespace sealbus::test {
namespace {

const std::string tools = R"(
roles.fetcher = {publish = [">"], taints = ["web"]}
roles.relay = {subscribe = [">"], publish = [">"]}
roles.agent = {subscribe = [">"], approves = ["pay"], tools = {pay = {}, deploy = {}, hurry = {}}}
roles.admin.approves = ["deploy", "hurry"]
roles.shielded = {approves = ["pay"], withhold = ["web"]}
roles.worker = {memory = "message", executes = ["pay", "deploy", "hurry"]}
tools.deploy = {taints = [], approval = true}
tools.hurry = {taints = [], approval = true, approval_ttl = "3s"}
tools.pay = {taints = [], approval_tags = ["web", "external"], args.amount = {approval_above = 100, max = 900}}
)";
const std::string policy = tools + "roles.reviewer.approves = ['pay']";

const std::string small = R"({"amount":5})";
const std::string large = R"({ "amount": 500 })";

struct Fixture {
  Bus bus{policy};
  Client agent = bus.connect("agent");
  Client reviewer = bus.connect("reviewer");
  std::optional<Tool> pay{std::in_place, bus, "pay"};

  Command hold_large() {
    held_call(agent, "pay", large);
    return reviewer.holds().at(0).command;
  }
};

TEST_CASE_FIXTURE(Fixture, "an approval is for one command, once, and not from its requester") {
  agent.call("pay", small);
  PendingCall call(agent, "pay", large);
  await_count(bus, "held", 1);
  const auto hold = reviewer.holds().at(0);
  CHECK(hold.command.arguments == large);
  CHECK(hold.command.sender == "agent");
  CHECK(hold.rule == "tools.pay.args.amount.approval_above");
  const Id other = held_call(agent, "pay", R"({"amount":501})").id();

  CHECK_FAILS("self_approval", agent.approve(hold.command));
  CHECK_FAILS("unknown_parent", bus.connect("admin").approve(hold.command));
  CHECK_FAILS("unknown_parent", reviewer.approve({other, hold.command.digest}));
  CHECK(pay->runs() == 1);

  reviewer.approve(hold.command);
  CHECK(call.get().payload == large);
  CHECK_FAILS("not_held", reviewer.approve(hold.command));
  CHECK(held_call(agent, "pay", large).id() != hold.command.id);
  CHECK(reviewer.holds().size() == 2);
  CHECK(pay->runs() == 2);
}

TEST_CASE_FIXTURE(Fixture, "an approver sees where a command's tags came from") {
  auto relay = bus.connect("relay");
  auto pages = relay.subscribe("page");
  auto summaries = agent.subscribe("summary");
  const auto page = bus.connect("fetcher").publish("page", "pay me", {.source = "https://example.com/p"});
  relay.publish("summary", take(pages).payload);
  take(summaries);
  CHECK(held_call(agent, "pay", small).denial().rule == "tools.pay.approval_tags");

  const auto hold = reviewer.holds().at(0);
  REQUIRE(hold.origins.size() == 2);
  for (const auto& origin : hold.origins) {
    CHECK(origin.message == page.id);
    CHECK(origin.sender == "fetcher");
    CHECK(origin.source == "https://example.com/p");
  }

  auto shielded = bus.connect("shielded");
  const auto unread = shielded.holds().at(0);
  CHECK(unread.command.withheld);
  CHECK(unread.origins.empty());
  CHECK_FAILS("not_approver", shielded.approve(unread.command));
}

TEST_CASE_FIXTURE(Fixture, "only a tool's approvers hear of its holds") {
  auto admin = bus.connect("admin");
  auto relay = bus.connect("relay");
  auto for_reviewer = reviewer.subscribe(holds_pattern);
  auto for_admin = admin.subscribe(holds_pattern);
  auto everything = relay.subscribe(">");
  CHECK_FAILS("topic_not_granted", relay.subscribe(holds_pattern));
  CHECK_FAILS("not_approver", relay.holds());

  const Id deploying = held_call(agent, "deploy", "{}").id();
  const Id paying = held_call(agent, "pay", large).id();
  const Id deploying_again = held_call(agent, "deploy", "{}", {.idempotency_key = "2"}).id();
  relay.publish("last", "");

  const auto notice = take(for_reviewer);
  CHECK(notice.type == Type::notice);
  CHECK(notice.parents == std::vector{paying});
  CHECK_FALSE(has(notice.payload, "amount"));
  CHECK(take(for_admin).parents == std::vector{deploying});
  CHECK(take(for_admin).parents == std::vector{deploying_again});
  CHECK(take(everything).topic == "last");
  auto replay = reviewer.subscribe(holds_pattern, {.from = from_start});
  CHECK(take(replay).id == notice.id);
  CHECK(reviewer.holds().size() == 1);
}

TEST_CASE_FIXTURE(Fixture, "a hold survives a restart, and a retry joins it or collects its result") {
  const auto command = hold_large();
  bus.restart();
  CHECK(held_call(agent, "pay", large).id() == command.id);
  CHECK(reviewer.holds().size() == 1);
  reviewer.approve(command);
  eventually([&] { return pay->runs() == 1; });
  bus.restart();
  CHECK(agent.call("pay", large).parents == std::vector{command.id});
  CHECK(pay->runs() == 1);
}

TEST_CASE_FIXTURE(Fixture, "a rejected command does not run, and its caller hears of it once") {
  const auto command = hold_large();
  reviewer.reject(command);
  CHECK_FAILS("not_held", reviewer.approve(command));
  CHECK_FAILS("approval_rejected", agent.call("pay", large));
  CHECK(held_call(agent, "pay", large).id() != command.id);
  CHECK(pay->runs() == 0);
}

TEST_CASE_FIXTURE(Fixture, "a hold expires, also across a restart") {
  auto admin = bus.connect("admin");
  PendingCall call(agent, "hurry", "{}");
  await_count(bus, "held", 1);
  const auto hold = admin.holds().at(0);
  bus.restart();
  CHECK_FAILS("approval_expired", call.get());
  CHECK_FAILS("not_held", admin.approve(hold.command));
  CHECK(held_call(agent, "hurry", "{}").id() != hold.command.id);
}

TEST_CASE_FIXTURE(Fixture, "policy and keys are checked again on release") {
  pay.reset();
  reviewer.approve(hold_large());
  std::string expected = "policy_changed";
  SUBCASE("a rule is narrower") {
    auto narrower = policy;
    bus.reload(narrower.replace(narrower.find("900"), 3, "400"));
  }
  SUBCASE("the approver may no longer approve") { bus.reload(tools + "roles.reviewer = {}"); }
  SUBCASE("the approver is gone") { remove_agent(bus, "reviewer"); }
  for (const std::string name : {"agent", "reviewer"}) {
    SUBCASE(("the key of the " + name + " is revoked").c_str()) {
      order(bus, "key.revoke", object({{"name", name}}));
      rotate_key(bus, name);
      expected = "key_revoked";
    }
  }
  pay.emplace(bus, "pay");
  await_count(bus, "queued", 0);
  CHECK_FAILS(expected, bus.connect("agent").call("pay", large));
  CHECK(pay->runs() == 0);
}

}  // namespace
}  // namespace sealbus::test
