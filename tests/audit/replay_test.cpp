#include <fstream>

#include "audit/office.hpp"
#include "support/process.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

json replay(Office& office, std::string_view policy) {
  return office.bus.ask("policy.replay", {{"text", policy}});
}

void pass_references(Office& office, const Message& reference, Client& planner) {
  const json by_reference{{"$ref", to_string(reference.id)}};
  planner.call("write_file", json{{"path", "/shared/drafts/a"}, {"content", by_reference}}.dump(),
               {.attachments = {reference}});
  planner.call("send_email", json{{"body", by_reference}}.dump(), {.attachments = {reference}});
  auto notifier = office.bus.connect("notifier");
  notifier.call("read_file", R"({"path":"/shared/drafts/a"})");
  denied_call(notifier, "send_email", R"({"body":"tainted through the store"})");
  office.bus.ask("agent.clear", {{"name", "notifier"}});
  office.bus.ask("store.clear", {{"store", "files"}});
  notifier.call("read_file", R"({"path":"/shared/drafts/a"})");
  notifier.call("send_email", R"({"body":"clean again"})");
}

void work_in_a_session(Office& office) {
  auto frontend = office.bus.connect("frontend");
  auto clerk = office.bus.connect("clerk");
  auto tasks = clerk.subscribe("tasks.>");
  const Id session = frontend.open_session({.max_commands = 2, .scope = "tools.read_file = {}"});
  frontend.publish("tasks.a", "go", {.session = session});
  const SendOptions in_session{.parents = {take(tasks)}};
  auto keyed = in_session;
  keyed.idempotency_key = "once";
  for (int attempt = 0; attempt < 2; ++attempt) clerk.call("read_file", R"({"path":"/shared/a"})", keyed);
  denied_call(clerk, "read_file", R"({"path":"/shared/b"})", keyed);
  denied_call(clerk, "write_file", R"({"path":"/shared/drafts/b","content":""})", in_session);
  clerk.call("read_file", R"({"path":"/shared/b"})", in_session);
  denied_call(clerk, "read_file", R"({"path":"/shared/over_budget"})", in_session);
  frontend.close_session(session);
  CHECK_FAILS("session_ended", clerk.publish("notes.a", "", in_session));
  CHECK_FAILS("no_responders", office.fetcher.request("docs.a", "anyone?"));
}

void ask_for_approvals(Office& office, Client& analyst) {
  auto reviewer = office.bus.connect("reviewer");
  auto shy = office.bus.connect("shy_reviewer");
  auto notices = reviewer.subscribe(holds_pattern);
  const auto* click = R"({"url":"https://example.com/a","action":"click"})";
  held_call(analyst, "browse", click, [&] {
    CHECK(shy.holds().at(0).command.withheld);
    CHECK_FAILS("awaiting_approval", analyst.call("browse", click, {.timeout = 200ms}));
    reviewer.approve(reviewer.holds().at(0).command);
  });
  CHECK_FAILS("approval_rejected",
              held_call(analyst, "browse", click, [&] { reviewer.reject(reviewer.holds().at(0).command); }));
  shy.call("read_file", R"({"path":"/shared/it_saw_only_a_reference"})");
}

}  // namespace

TEST_CASE("replaying the running policy changes nothing") {
  Office office;
  for (const auto* tool : {"read_file", "write_file", "browse", "send_email"}) office.serve(tool);
  work_in_a_session(office);
  auto analyst = office.bus.connect("analyst");
  auto planner = office.bus.connect("planner");
  auto screener = office.bus.connect("screener");
  auto docs = analyst.subscribe("docs.page");
  auto references = planner.subscribe("docs.page");
  auto screened = screener.subscribe("docs.page");
  office.page("a", "text");
  take(docs);
  take(screened);
  screener.publish("verdicts", R"({"ok":true})");
  CHECK_FAILS("not_closed", screener.publish("verdicts", "free text"));
  office.bus.reload(std::string(office_policy) + "[roles.unused]\n");
  pass_references(office, take(references), planner);
  ask_for_approvals(office, analyst);
  // Enough for the replay to commit several times on its way.
  for (int number = 0; number < 300; ++number) analyst.publish("reports.a", "one tree each");
  for (int number = 0; number < 5000; ++number) analyst.publish_async("reports.a", "batched");
  analyst.flush();
  office.bus.admin().remove_agent("screener");

  const auto answer = replay(office, office_policy);
  CHECK(answer["changes"] == json::array());
  CHECK(answer["messages"] > 5300);
  CHECK(!std::filesystem::exists(office.bus.directory().root / "data/scratch"));

  const auto nothing_granted = office.bus.ask("policy.replay", {{"text", ""}, {"limit", 3}});
  CHECK(nothing_granted["changed"] > 5300);
  CHECK(nothing_granted["changes"].size() == 3);
  CHECK(nothing_granted["truncated"] == true);
  CHECK_FAILS("invalid_policy", replay(office, "[roles.a]\npublsh = []"));
}

TEST_CASE("a new tag at the source changes a verdict several hops and a store away") {
  Office office;
  for (const auto* tool : {"read_file", "write_file", "send_email"}) office.serve(tool);
  auto frontend = office.bus.connect("frontend");
  auto analyst = office.bus.connect("analyst");
  auto notifier = office.bus.connect("notifier");
  auto bystander = office.bus.connect("bystander", "notifier");
  auto tasks = analyst.subscribe("tasks.>");
  frontend.publish("tasks.a", "go");
  take(tasks);
  const Id write = analyst.call("write_file", R"({"path":"/shared/drafts/a","content":""})").parents.front();
  notifier.call("read_file", R"({"path":"/shared/drafts/a"})");
  const Id email = notifier.call("send_email", R"({"body":""})").parents.front();
  bystander.call("read_file", R"({"path":"/shared/drafts/b"})");
  bystander.call("send_email", R"({"body":""})");

  const auto tighter =
      replaced(office_policy, "opens_sessions = true", "opens_sessions = true\ntaints = ['web']");
  const auto answer = replay(office, tighter);
  CHECK(ids_in(answer["changes"]) == ids({email}));
  CHECK(answer["changes"][0]["rule"] == "tools.send_email.accepts");
  CHECK(answer["totals"] == json::array({{{"was", "allowed"}, {"would_be", "denied"}, {"count", 1}}}));

  // A write that would be denied still touches only its own key.
  const auto tightest = replaced(tighter, "/shared/drafts", "/shared/elsewhere");
  CHECK(ids_in(replay(office, tightest)["changes"]) == ids({write, email}));

  const auto folder = office.bus.directory().root;
  std::ofstream(folder / "candidate.toml") << "\xef\xbb\xbf" << tighter;
  const auto finished = run({sealbus_program, "policy", "replay", "candidate.toml"}, {.directory = folder});
  CHECK(finished.status == 0);
  CHECK(lines_of(finished.out).at(1).starts_with(to_string(email)));
  CHECK(finished.out.find("1 of 11 verdicts would change") != std::string::npos);
}

TEST_CASE("withholding is replayed in both directions") {
  Office office;
  office.serve("send_email");
  auto planner = office.bus.connect("planner");
  auto analyst = office.bus.connect("analyst");
  auto references = planner.subscribe("docs.>");
  auto docs = analyst.subscribe("docs.>");
  const auto attached = office.page("a", "text");
  take(references);
  take(docs);
  const Id allowed = planner.call("send_email", R"({"body":""})").parents.front();
  auto notifier = office.bus.connect("notifier");
  auto reports = notifier.subscribe("reports.>");
  analyst.publish("reports.a", "", {.attachments = {attached}});
  take(reports);
  const Id denied = denied_call(notifier, "send_email", R"({"body":""})", {.parents = {attached}});

  CHECK(ids_in(replay(office, replaced(office_policy, "withhold = [\"web\"]", ""))["changes"]) ==
        ids({allowed}));
  const auto looser =
      replay(office, replaced(office_policy, "[roles.notifier]", "[roles.notifier]\nwithhold = ['web']"));
  CHECK(ids_in(looser["changes"]) == ids({denied}));
  CHECK(looser["changes"][0]["would_be"] == "allowed");
}
