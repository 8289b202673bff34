#include <nlohmann/json.hpp>

#include "support.hpp"

namespace sealbus::test {
namespace {

using nlohmann::json;

const std::string policy = R"(
roles.host = {opens_sessions = true, publish = [">"]}
roles.worker = {memory = "message", executes = ["save", "pay"]}
roles.reviewer.approves = ["pay"]
roles.planner = {withhold = ["external"], tools.save = {}}
tools.hidden = {}

[roles.agent]
subscribe = [">"]
tools.save.args = {path.under = ["/data/out"], mode = {one_of = ["new"], optional = false}}
tools.pay.args.amount.max = 500

[tools.save]
description = "Saves a file."
taints = []
accepts_when = [{tags = ["web"], args.path.under = ["/data/out/drafts"]}]
args.path = {under = ["/data"], description = "Where."}
args.mode = {one_of = ["new", "append"], optional = true}
args.text = {type = "string", max_length = 9, optional = true, accepts = ["external"]}

[tools.pay]
taints = []
args.amount = {type = "integer", min = 1, max = 900, approval_above = 100}
)";

Names names_in(const std::vector<ToolOffer>& offers) {
  Names names(offers.size());
  std::ranges::transform(offers, names.begin(), &ToolOffer::name);
  return names;
}

std::string declare(Client& executor, const std::string& definition) {
  const json order{{"tool", "pay"}, {"definition", definition}};
  return json::parse(executor.control("tool.declare", order.dump())).at("state");
}

struct Fixture {
  Bus bus{policy};
  Client agent = bus.connect("agent");

  std::jthread serving(Client& executor, const std::string& answer) {
    return std::jthread([&executor, answer](const std::stop_token& stop) {
      executor.serve(
          "pay", [&](const Command&) { return answer; }, stop);
    });
  }
  std::string pay() { return agent.call("pay", R"({"amount":5})").payload; }
  json pin() { return bus.ask("tool.show", {{"tool", "pay"}}); }
};

TEST_CASE_FIXTURE(Fixture, "an agent is offered its own tools, with the rules that all levels agree on") {
  const auto offers = agent.tools();
  REQUIRE(names_in(offers) == Names{"pay", "save"});
  CHECK(json::parse(offers[0].input_schema) == json::parse(R"({
    "type": "object", "additionalProperties": false, "required": ["amount"], "properties": {"amount": {
      "type": "integer", "minimum": 1, "maximum": 500, "description": "Above 100 it needs a person's approval."}}})"));
  CHECK(offers[1].description ==
        "Saves a file. Once you have read anything tagged web, keep to this. path: An absolute path under "
        "/data/out/drafts.");
  CHECK(json::parse(offers[1].input_schema) == json::parse(R"({
    "type": "object", "additionalProperties": false, "required": ["mode", "path"], "properties": {
      "path": {"type": "string", "description": "Where. An absolute path under /data/out."},
      "mode": {"type": "string", "enum": ["new"]}, "text": {"type": "string", "maxLength": 9}}})"));

  const auto shielded = json::parse(bus.connect("planner").tools().at(0).input_schema).at("properties");
  CHECK(shielded.at("text").contains("anyOf"));
  CHECK_FALSE(shielded.at("path").contains("anyOf"));
}

TEST_CASE_FIXTURE(Fixture, "a scope narrows the offer, and another agent's scope puts no words in it") {
  const std::string scope = "tools.save.args.path.under = ['/data/out/obey-me']";
  const auto own = agent.tools(Id::none, scope);
  REQUIRE(names_in(own) == Names{"save"});
  CHECK(has(own[0].input_schema, "under /data/out/obey-me."));
  CHECK_FAILS("invalid_scope", agent.tools(Id::none, "tools.save.args.path.description = 'x'"));

  auto host = bus.connect("host");
  const Id session = host.open_session({.scope = scope});
  CHECK_FAILS("unknown_session", agent.tools(session));
  auto tasks = agent.subscribe("task");
  host.publish("task", "", {.session = session});
  take(tasks);
  const auto handed = agent.tools(session);
  REQUIRE(names_in(handed) == Names{"save"});
  CHECK_FALSE(has(handed[0].input_schema, "obey-me"));
}

TEST_CASE_FIXTURE(Fixture, "a changed definition holds its tool, through a restart, until it is accepted") {
  auto first = bus.connect("worker");
  auto second = bus.connect("worker");
  CHECK_FAILS("not_executor", declare(agent, "pays"));
  CHECK(declare(first, "pays") == "pinned");
  const auto old_server = serving(first, "old");
  CHECK(pay() == "old");

  CHECK(declare(second, "pays more") == "held");
  const auto new_server = serving(second, "new");
  const auto seen = pin().at("changed").at("digest");
  CHECK(declare(second, "pays all") == "held");
  CHECK(declare(first, "pays") == "held");
  bus.restart();
  CHECK_FAILS("tool_changed", pay());
  CHECK_FAILS("operator_only", agent.control("tool.show", R"({"tool":"pay"})"));
  CHECK_FAILS("not_found", bus.ask("tool.pin", {{"tool", "pay"}, {"digest", seen}}));
  CHECK(pin().at("changed").at("definition") == "pays all");

  for (const bool is_accepted : {false, true}) {
    declare(second, "pays all");
    bus.ask("tool.pin",
            {{"tool", "pay"}, {"digest", pin().at(is_accepted ? "changed" : "accepted").at("digest")}});
    for (int call = 0; call < 4; ++call) CHECK(pay() == (is_accepted ? "new" : "old"));
  }
}

TEST_CASE_FIXTURE(Fixture, "an executor that declares nothing gets a pinned tool only once it is unpinned") {
  auto gone = bus.connect("worker");
  declare(gone, "pays");
  const Tool plain(bus, "pay");
  PendingCall call(agent, "pay", R"({"amount":5})");
  await_count(bus, "queued", 1);
  CHECK(plain.runs() == 0);
  bus.ask("tool.unpin", {{"tool", "pay"}});
  CHECK(call.get().payload == R"({"amount":5})");
}

TEST_CASE_FIXTURE(Fixture, "a held command can be withdrawn by its caller, or collected later") {
  const Tool tool(bus, "pay");
  auto reviewer = bus.connect("reviewer");
  const std::string large = R"({"amount":200})";
  const Id first = held_call(agent, "pay", large).id();
  CHECK_FAILS("not_held", reviewer.withdraw(first));
  agent.withdraw(first);
  CHECK(reviewer.holds().empty());

  const Id second = held_call(agent, "pay", large).id();
  CHECK(second != first);
  CHECK_FAILS("withdrawn", agent.collect(first));
  CHECK_FAILS("timed_out", agent.collect(second, {.timeout = 1ms}));
  reviewer.approve(reviewer.holds().at(0).command);
  CHECK(agent.collect(second).payload == large);
  CHECK_FAILS("not_held", agent.withdraw(second));
  CHECK(tool.runs() == 1);
}

TEST_CASE_FIXTURE(Fixture, "an executor can give a media type, or say that it does not know the outcome") {
  auto worker = bus.connect("worker");
  const std::jthread server([&](const std::stop_token& stop) {
    worker.execute(
        "pay",
        [](const Command& command) -> std::optional<ToolOutcome> {
          if (has(command.arguments, "1")) return std::nullopt;
          return ToolOutcome{"paid", false, has(command.arguments, "2") ? "text/csv" : "two\nlines"};
        },
        stop);
  });
  CHECK_FAILS("outcome_unknown", agent.call("pay", R"({"amount":1})"));
  CHECK(agent.call("pay", R"({"amount":2})").media_type == "text/csv");
  CHECK(has(agent.call("pay", R"({"amount":3})").payload, "not a valid media type"));
}

}  // namespace
}  // namespace sealbus::test
