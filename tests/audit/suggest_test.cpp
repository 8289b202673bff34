#include <random>

#include "audit/office.hpp"
#include "policy/gate.hpp"
#include "policy/load.hpp"
#include "support/process.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

constexpr std::string_view observing = R"(
[roles.fetcher]
publish = ["docs.>"]
taints = ["web"]
[roles.legacy]
observe = true
subscribe = ["docs.>"]
tools = { save = {}, fetch = {}, pay = {}, unused = {} }
[roles.blind]
observe = true
subscribe = ["docs.>"]
withhold = ["web"]
tools.save = {}
[roles.strict]
tools.save = {}
[roles.worker]
memory = "message"
executes = ["save", "fetch", "pay"]
[tools.save]
taints = []
args.path.under = ["/srv/strict"]
[tools.fetch]
taints = []
[tools.pay]
taints = []
args.amount = { max = 10, approval_above = 1000 }
[tools.unused]
)";

struct Fleet : Office {
  explicit Fleet(std::string_view rules = observing) : Office(rules) {
    for (const auto* tool : {"save", "fetch", "pay"}) serve(tool);
  }

  json suggest() {
    auto answer = bus.ask("policy.suggest");
    draft = policy::load_policy(answer["text"].get<std::string>(), "draft").or_throw();
    return answer;
  }

  std::string code_for(const char* role, const char* tool, const char* arguments,
                       const Tags& taint = {}) const {
    return policy::decide(*draft, {*draft->role(role), tool, arguments, taint, Tags()}).why.code;
  }

  Client legacy = bus.connect("legacy");
  std::shared_ptr<const policy::Policy> draft;
};

}  // namespace

TEST_CASE("the draft passes what was observed, and little else") {
  Fleet fleet;
  CHECK_FAILS("not_found", fleet.suggest());
  fleet.bus.connect("strict").call("save", R"({"path":"/srv/strict/a"})");
  for (int number = 1; number <= 6; ++number) {
    const auto name = std::to_string(number);
    fleet.legacy.call("save", json{{"path", "/srv/reports/" + name + "/a"}, {"text", "note " + name}}.dump());
    fleet.legacy.call(
        "fetch",
        json{{"url", "https://Example.com/" + name}, {"how", number % 2 == 0 ? "get" : "head"}}.dump());
    fleet.legacy.call("pay", json{{"amount", 10 * number}, {"to", {{{"bank", 0.5}, {"fast", true}}}}}.dump());
  }
  auto docs = fleet.legacy.subscribe("docs.>");
  auto blind = fleet.bus.connect("blind");
  auto references = blind.subscribe("docs.>");
  const auto page = fleet.fetcher.publish("docs.a", "text");
  take(docs);
  fleet.legacy.call("save", R"({"path":"/srv/reports/web/a"})");
  blind.call("save", json{{"path", "/srv/strict/b"}, {"text", {{"$ref", to_string(page.id)}}}}.dump(),
             {.attachments = {take(references)}});

  const auto answer = fleet.suggest();
  const std::string text = answer["text"];
  INFO(text);
  CHECK(answer["commands"] == 20);
  CHECK(answer["denied"] == 0);
  CHECK(
      text.find(
          "# REVIEW: tools.save now accepts the UNTRUSTED tag web through accepts_when, also for strict.") !=
      std::string::npos);
  CHECK(fleet.bus.ask("policy.replay", {{"text", text}})["totals"] ==
        json::array({{{"was", "observed"}, {"would_be", "allowed"}, {"count", 20}}}));

  const struct {
    const char* tool;
    const char* arguments;
    Tags taint;
    const char* code;
  } cases[] = {
      {"save", R"({"path":"/srv/reports/7/b","text":"new"})", {}, ""},
      {"save", R"({"path":"/srv/strict/a"})", {}, "path_not_allowed"},
      {"save",
       R"({"path":"/srv/reports/a","text":"far longer than any note so far"})",
       {},
       "argument_not_allowed"},
      {"save", R"({"path":"/srv/reports/web/b"})", {"web"}, ""},
      {"save", R"({"path":"/srv/reports/1/a"})", {"web"}, "taint_not_accepted"},
      {"fetch", R"({"url":"https://example.net/","how":"get"})", {}, "url_not_allowed"},
      {"fetch", R"({"url":"https://example.com/","how":"post"})", {}, "argument_not_allowed"},
      {"pay", R"({"amount":61,"to":[]})", {}, "argument_not_allowed"},
      {"pay", R"({"amount":60,"to":[{"bank":1,"fast":false,"more":1}]})", {}, "unknown_argument"},
      {"unused", "{}", {}, "tool_not_granted"},
  };
  for (const auto& [tool, arguments, taint, code] : cases)
    CHECK(fleet.code_for("legacy", tool, arguments, taint) == code);
  CHECK(fleet.draft->tool("pay")->rules.args.field("amount")->approval_above == 1000);
}

TEST_CASE("agents' words stay text in the draft, and what no rule can pass is reported") {
  Fleet fleet;
  const std::string value = "\"]\n[roles.x]\n'''\x1b\u202e\x7f\\";
  const auto hostile =
      json{{"a\" = {} # é", value}, {"path", "/tmp/é\"/'x"}, {"any", nullptr}, {"far", 1e300}}.dump();
  for (int round = 0; round < 2; ++round) fleet.legacy.call("fetch", hostile);
  const Id nameless = fleet.legacy.call("pay", R"({"amount":1,"two\nlines":1})").parents.front();

  const auto answer = fleet.suggest();
  const std::string text = answer["text"];
  INFO(text);
  CHECK(std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  CHECK(fleet.draft->role("x") == nullptr);
  CHECK(fleet.draft->tool("fetch")->rules.args.field("a\" = {} # é")->one_of.at(0).text == value);
  CHECK(answer["denied"] == 1);
  CHECK(text.find("stay denied: " + to_string(nameless)) != std::string::npos);
  CHECK(run({sealbus_program, "policy", "suggest"}, {.directory = fleet.bus.directory().root}).out == text);
}

TEST_CASE("a free-form argument, a call without arguments and a held command are all drafted") {
  Fleet fleet(replaced(observing, "[tools.fetch]", "args.data = {}\n[tools.fetch]"));
  fleet.legacy.call("save", R"({"path":"/srv/strict/a","data":{"a":[{"b":1}]}})");
  fleet.legacy.call("fetch", "{}", {.tags = {"web"}});
  const auto give_up = [](const Error& held) { throw held; };
  CHECK_FAILS("awaiting_approval", fleet.legacy.call("pay", R"({"amount":2000})", {.on_hold = give_up}));

  const auto answer = fleet.suggest();
  const std::string text = answer["text"];
  INFO(text);
  CHECK(answer["commands"] == 3);
  CHECK(answer["denied"] == 0);
  CHECK(text.find("REVIEW: tools.fetch now accepts the UNTRUSTED tag web on every command") !=
        std::string::npos);
  CHECK(fleet.code_for("legacy", "save", R"({"path":"/srv/strict/a","data":1})") == "argument_not_allowed");
  CHECK(fleet.code_for("legacy", "pay", R"({"amount":2000})", {"web"}) == "awaiting_approval");
}

TEST_CASE("whatever the tools and the commands, the draft is a valid policy that tells what it denies") {
  const Names rules = {"{}",
                       "{optional = true}",
                       "{type = 'object'}",
                       "{type = 'array'}",
                       "{min = 3, max = 5}",
                       "{approval_above = 5}",
                       "{approval = ['x']}",
                       "{one_of = ['x', 1]}",
                       "{under = ['/a']}",
                       "{items = {}}",
                       "{fields.k = {}}",
                       "{items.fields.k.type = 'string'}"};
  const json values =
      json::parse(R"([null, true, 1, 9, 0.5, "x", "/a/b", "/c/d", "https://example.com/", [], [1],
      [{"k":"x"}], [[{"j":1}]], {}, {"k":1}, {"K":1}, {"k":{"j":[2]}}, {"":1}])");
  std::mt19937 random(1);
  const auto pick = [&](const auto& from) { return from[random() % from.size()]; };

  constexpr int tools = 60;
  std::string toml = "roles.fetcher.taints = ['web']\nroles.legacy.observe = true\n";
  for (int number = 0; number < tools; ++number) {
    const auto tool = "tools.t" + std::to_string(number);
    toml.append(tool).append(".approval = true\nroles.legacy.").append(tool).append(" = {}\n");
    if (random() % 4 == 0) continue;
    const auto rule = tool + ".args.a = " + pick(rules) + '\n';
    toml += rule;
    if (random() % 3 == 0) toml += "roles.strict." + rule;
  }
  Office office(toml);
  auto clean = office.bus.connect("clean", "legacy");
  auto tainted = office.bus.connect("tainted", "legacy");
  std::vector<std::tuple<std::string, std::string, Tags>> sent;
  for (int number = 0; number < 2 * tools; ++number) {
    auto arguments = json::object();
    while (random() % 3 != 0) arguments[pick(Names{"a", "a", "A", "b"})] = pick(values);
    const auto tool = "t" + std::to_string(random() % tools);
    const auto tags = random() % 2 == 0 ? Tags{"web"} : Tags();
    sent.emplace_back(tool, arguments.dump(), tags);
    // Each is held, so it needs no executor, and its key keeps it from joining another.
    const SendOptions options{.tags = tags.names(),
                              .idempotency_key = std::to_string(number),
                              .on_hold = [](const Error& held) { throw held; }};
    auto& caller = tags.empty() ? clean : tainted;
    CHECK_FAILS("awaiting_approval", caller.call(tool, arguments.dump(), options));
  }

  const auto answer = office.bus.ask("policy.suggest");
  const auto draft = policy::load_policy(answer["text"].get<std::string>(), "draft").or_throw();
  std::size_t denied = 0;
  for (const auto& [tool, arguments, tags] : sent) {
    denied += policy::decide(*draft, {*draft->role("legacy"), tool, arguments, tags, Tags()}).outcome ==
              policy::Outcome::denied;
  }
  CHECK(answer["commands"] == sent.size());
  CHECK(answer["denied"] == denied);
  CHECK(denied < sent.size() / 2);
}

TEST_CASE("policy explain says that it resolves no references") {
  Office office;
  const auto outcome = run(
      {sealbus_program, "policy", "explain", "--role", "planner", "send_email", R"({"body":{"$ref":"7"}})"},
      {.directory = office.bus.directory().root});
  CHECK(outcome.status == 2);
  CHECK(outcome.err.find("resolves no references") != std::string::npos);
}
