#include "audit/office.hpp"
#include "audit/render.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE("going down follows an agent's memory until it is cleared") {
  Office office;
  auto analyst = office.bus.connect("analyst");
  auto notifier = office.bus.connect("notifier");
  auto docs = analyst.subscribe("docs.>");
  auto reports = notifier.subscribe("reports.late");
  analyst.publish("reports.early", "before");
  const auto page = office.page("a", "text");
  take(docs);
  const Id report = analyst.publish("reports.late", "no parent").id;
  take(reports);
  const Id command = denied_call(notifier, "read_file", R"({"path":"/shared/a"})");
  // Twice, because the views keep only the last clearing.
  for (int round = 0; round < 2; ++round) {
    office.bus.ask("agent.clear", {{"name", "analyst"}});
    analyst.publish("reports.early", "clean again");
  }
  const Id named = analyst.publish("reports.early", "named again", {.parents = {page}}).id;
  const Id after = analyst.publish("reports.early", "and so remembered").id;

  const auto trace = office.down(page.id);
  INFO(audit::render_text(trace));
  CHECK(ids_in(trace["nodes"]) == ids({page.id, report, command, named, after}));
  CHECK(edge_of(trace, page.id, report)["kind"] == "exposure");
  CHECK(edge_of(trace, page.id, named)["kind"] == "parent");
  CHECK(find_by(trace["nodes"], command)["verdict"] == "denied");
  CHECK(trace["nodes"][0]["read_by"] == json{"analyst"});
  CHECK(trace["agents"][1] == json{{"name", "notifier"}, {"read", 1}, {"references", 0}, {"sent", 1}});
  CHECK(trace["truncated"] == false);
}

TEST_CASE("going down stops at a session's edge, a stateless role and an unread reference") {
  Office office;
  auto frontend = office.bus.connect("frontend");
  auto clerk = office.bus.connect("clerk");
  auto tasks = clerk.subscribe("tasks.>");
  const Id one = frontend.open_session();
  const Id other = frontend.open_session();
  const Id child = frontend.open_session({.parent = one});
  for (const Id session : {other, child}) frontend.publish("tasks.a", "hello", {.session = session});
  const Id task = frontend.publish("tasks.a", "task", {.session = one}).id;
  while (take(tasks).id != task) {
  }
  const auto note = [&](Id session) { return clerk.publish("notes.a", "", {.session = session}).id; };
  note(other);
  // What is sent outside a session carries all of them, and then counts in all.
  const auto affected = ids({task, note(one), note(child), note(Id::none), note(other)});
  CHECK(ids_in(office.down(task)["nodes"]) == affected);

  auto relay = office.bus.connect("relay");
  auto planner = office.bus.connect("planner");
  auto docs = relay.subscribe("docs.>");
  auto references = planner.subscribe("docs.>");
  const auto page = office.page("a", "text");
  office.page("b", "text");
  const Id relayed = relay.publish("notes.a", "", {.parents = {take(docs)}}).id;
  relay.publish("notes.b", "", {.parents = {take(docs)}});
  const auto passed = planner.publish("notes.c", "", {.attachments = {take(references)}});
  const Id again = planner.publish("notes.c", "", {.parents = {passed}}).id;
  planner.publish("notes.d", "it has read nothing");

  const auto trace = office.down(page.id);
  CHECK(ids_in(trace["nodes"]) == ids({page.id, relayed, passed.id, again}));
  CHECK(trace["nodes"][0]["withheld_from"] == json{"planner"});
}

TEST_CASE("going down passes through a store, also for a write that was not the first") {
  Office office;
  office.serve("write_file");
  office.serve("read_file", "other_worker");
  auto analyst = office.bus.connect("analyst");
  auto docs = analyst.subscribe("docs.>");
  const auto write = [&](const char* name) {
    const Id page = office.page(name, "text").id;
    take(docs);
    analyst.call("write_file", R"({"path":"/shared/drafts/a","content":""})");
    return page;
  };
  int readers = 0;
  const auto read = [&](const char* path) {
    auto reader = office.bus.connect("reader" + std::to_string(++readers), "notifier");
    return reader.call("read_file", json{{"path", path}}.dump()).id;
  };
  write("first");
  const Id before = read("/shared/drafts/a");
  const Id page = write("second");
  const Id same = read("/shared/drafts/a");
  const Id folder = read("/shared");
  const Id sibling = read("/shared/drafts/ab");
  SUBCASE("cleared by the root operator") { office.bus.ask("store.clear", {{"store", "files"}}); }
  SUBCASE("cleared by a named one") {
    Client oncall(office.bus.admin().add_operator("oncall", identity::grant::recall).file);
    oncall.control("store.clear", R"({"store":"files"})");
  }
  const Id cleared = read("/shared/drafts/a");

  const auto trace = office.down(page);
  for (const Id id : {same, folder}) CHECK(find_by(trace["edges"], id, "to")["kind"] == "store");
  for (const Id id : {before, sibling, cleared}) CHECK(find_by(trace["nodes"], id).is_null());
}

TEST_CASE("ten thousand descendants fit by default, and a limit cuts inferred ones first") {
  Office office;
  auto analyst = office.bus.connect("analyst");
  auto docs = analyst.subscribe("docs.>");
  const auto page = office.page("a", "text");
  take(docs);
  for (int number = 0; number < 10'000; ++number) analyst.publish_async("reports.a", "unnamed");
  const Id named = analyst.publish("reports.a", "named", {.parents = {page}}).id;

  const auto whole = office.down(page.id);
  CHECK(whole["nodes"].size() == 10'002);
  CHECK(whole["truncated"] == false);
  const auto cut = office.trace(page.id, {{"down", true}, {"limit", 5}});
  CHECK(cut["nodes"].size() == 5);
  CHECK(cut["edges"].size() == 4);
  CHECK(!find_by(cut["nodes"], named).is_null());
  CHECK(audit::render_text(cut).find("Truncated") != std::string::npos);
}

TEST_CASE("going down finds an agent that read the message again after it was cleared") {
  Office office;
  auto analyst = office.bus.connect("analyst");
  auto docs = analyst.subscribe("docs.>");
  const Id page = office.page("a", "text").id;
  take(docs);
  office.bus.ask("agent.clear", {{"name", "analyst"}});
  analyst.publish("reports.a", "clean");
  auto again = analyst.subscribe("docs.>", {.from = from_start});
  take(again);
  const Id report = analyst.publish("reports.a", "no parent").id;
  CHECK(ids_in(office.down(page)["nodes"]) == ids({page, report}));
}
