#include "audit/office.hpp"
#include "base/limits.hpp"
#include "policy/load.hpp"
#include "policy/resource.hpp"
#include "wire/trace_context.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

const std::string traced = "00-0123456789abcdef0123456789abcdef-00f067aa0ba902b7-01";

void check_follows(const std::string& later, const std::string& earlier) {
  REQUIRE(later.size() == earlier.size());
  CHECK(wire::trace_id_of(later) == wire::trace_id_of(earlier));
  CHECK(wire::span_id_of(later) != wire::span_id_of(earlier));
  CHECK(later.ends_with("-01"));
}

}  // namespace

TEST_CASE("a stated reason reaches approvers and the trace, and never the holder of a reference") {
  Office office;
  office.serve("browse");
  auto analyst = office.bus.connect("analyst");
  auto reviewer = office.bus.connect("reviewer");
  auto shy = office.bus.connect("shy_reviewer");
  const std::string reason = "The page says so.\nПравда.";
  const auto decide = [&](const Error& /*held*/) {
    const auto unread = shy.holds().at(0).command;
    CHECK(unread.withheld);
    CHECK(unread.reason + unread.traceparent + shy.lookup(unread.id).traceparent == "");
    const auto command = reviewer.holds().at(0).command;
    CHECK(command.reason == reason);
    reviewer.approve(command);
  };
  const auto result =
      analyst.call("browse", R"({"url":"https://example.com/","action":"click"})",
                   {.tags = {"web"}, .traceparent = traced, .on_hold = decide, .reason = reason});
  CHECK(office.trace(result.parents.front())["nodes"][0]["stated_reason"] == reason);
  check_follows(result.traceparent, traced);
}

TEST_CASE("a reason is bounded UTF-8, and only for a command") {
  Office office;
  auto screener = office.bus.connect("screener");
  const auto call = [&](const std::string& reason) { screener.call("browse", "{}", {.reason = reason}); };
  CHECK_FAILS("tool_not_granted", call(std::string(limits::reason_bytes, 'a')));
  CHECK_FAILS("too_large", call(std::string(limits::reason_bytes + 1, 'a')));
  CHECK_FAILS("invalid_input", call("\xff"));
  CHECK_FAILS("invalid_input", screener.publish("verdicts", R"({"ok":true})", {.reason = "free text"}));
}

TEST_CASE("a trace goes on from hop to hop, and ends at references and declassifiers") {
  Office office;
  auto analyst = office.bus.connect("analyst");
  auto planner = office.bus.connect("planner");
  auto screener = office.bus.connect("screener");
  auto read = analyst.subscribe("docs.>");
  auto unread = planner.subscribe("docs.>");
  auto screened = screener.subscribe("docs.>");
  office.fetcher.publish("docs.page", "text", {.traceparent = traced});

  const auto page = take(read);
  CHECK(page.traceparent == traced);
  const auto report = analyst.publish("reports.a", "x", {.parents = {page}});
  check_follows(report.traceparent, traced);
  check_follows(analyst.publish("reports.a", "x", {.parents = {analyst.lookup(report.id)}}).traceparent,
                report.traceparent);
  CHECK(analyst.publish("reports.a", "x", {.parents = {page}, .continues_trace = false}).traceparent.empty());
  CHECK(planner.publish("notes.a", "x", {.parents = {take(unread)}}).traceparent.empty());
  CHECK(screener.publish("verdicts", R"({"ok":true})", {.parents = {take(screened)}}).traceparent.empty());

  office.bus.reload(replaced(office_policy, R"(publish = ["reports.>"])", R"(publish = ["verdicts"]
declassify = { tags = ["web"], fields.ok.type = "boolean" })"));
  const auto declassify = [&] { return analyst.publish("verdicts", R"({"ok":true})", {.parents = {page}}); };
  CHECK_FAILS("not_closed", declassify());
  CHECK(declassify().taint.empty());
}

TEST_CASE("a command's resource is the store key, path or URL that it names") {
  const auto rules = policy::load_policy(office_policy, "sealbus.toml").or_throw();
  const auto resource = [&](const char* tool, const char* json) {
    return policy::resource_of(*rules, tool, json);
  };
  CHECK(resource("read_file", R"({"path":"/shared//./a/"})") == "/shared/a");
  CHECK(resource("browse", R"({"url":"https://example.com/a?b=1#c"})") == "https://example.com/a?b=1");
  CHECK(resource("write_file", R"({"path":{"$ref":"42000"}})") == "$ref:42000");
  CHECK(resource("no_such_tool", R"({"path":"/etc/passwd"})") == "/etc/passwd");
  CHECK(resource("send_email", R"({"body":"/hello"})").empty());
  CHECK(resource("read_file", "[").empty());
}
