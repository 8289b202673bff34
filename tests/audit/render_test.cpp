#include "audit/render.hpp"

#include "audit/office.hpp"
#include "base/text.hpp"
#include "support/process.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

std::size_t widest(const std::vector<std::string>& lines) {
  std::size_t width = 0;
  for (const auto& line : lines) width = std::max(width, line.size());
  return width;
}

}  // namespace

TEST_CASE("a chain of messages is traced from either end, in one column") {
  Office office;
  auto analyst = office.bus.connect("analyst");
  const auto first = analyst.publish("reports.a", "0");
  auto last = first;
  for (int hop = 0; hop < 100; ++hop) last = analyst.publish("reports.a", "next", {.parents = {last}});
  for (const auto& trace : {office.trace(last.id), office.down(first.id)}) {
    CHECK(trace["nodes"].size() == 101);
    CHECK(trace["edges"].size() == 100);
    CHECK(widest(lines_of(audit::render_text(trace))) < 60);
  }
  CHECK(office.trace(last.id, {{"limit", 10}})["truncated"] == true);
}

TEST_CASE("a hundred thousand hops with side branches neither overflow the stack nor drift to the right") {
  constexpr int hops = 100'000;
  json trace{{"root", "1"}, {"direction", "down"}};
  auto& nodes = trace["nodes"];
  auto& edges = trace["edges"];
  const auto add = [&](int id, int parent) {
    auto& node = nodes.emplace_back();
    node["id"] = std::to_string(id);
    node["type"] = "agent_result";
    if (parent == 0) return;
    auto& edge = edges.emplace_back();
    edge["from"] = std::to_string(parent);
    edge["to"] = std::to_string(id);
    edge["kind"] = "parent";
  };
  for (int id = 1; id <= hops; ++id) add(id, id - 1);
  for (int id = 1; id <= hops; id += 100) add(hops + id, id);
  const auto lines = lines_of(audit::render_text(trace));
  CHECK(lines.size() > hops);
  CHECK(widest(lines) < 60);
}

TEST_CASE("payloads, topics and sources stay text in a terminal, in JSON and in DOT") {
  Office office;
  auto analyst = office.bus.connect("analyst");
  auto docs = analyst.subscribe("docs.>");
  const std::string hostile = "\"]; x -> y [\\N &lt; \x1b[2J\n\u202e\u009b\\";
  office.fetcher.publish("docs.\"\\N<b", hostile,
                         {.source = "https://example.com/\"\\N" + std::string(8000, '&')});
  office.fetcher.publish("docs.binary", "\xff\xfe");
  const auto text = take(docs);
  const auto binary = take(docs);
  const auto id =
      to_string(analyst.publish("reports.a", std::string(159, 'a') + "é", {.parents = {text, binary}}).id);

  const auto trace = [&](const char* format) {
    const auto finished = run({sealbus_program, "trace", id, "--received", "--format", format, "--dir",
                               office.bus.directory().root});
    REQUIRE(finished.status == 0);
    for (const auto& line : lines_of(finished.out)) CHECK(printable(line) == line);
    return finished.out;
  };
  CHECK(trace("text").find(printable(hostile)) != std::string::npos);

  const auto nodes = json::parse(trace("json"))["nodes"];
  CHECK(nodes[0]["payload"] == std::string(159, 'a'));
  CHECK(nodes[1]["payload"] == hostile);
  CHECK(nodes[2]["payload_base64"] == "//4=");

  const auto drawn = run({"/usr/bin/env", "dot", "-Tjson"}, {.input = trace("dot")});
  CHECK(drawn.err.empty());
  const auto picture = json::parse(drawn.out);
  CHECK(picture["objects"].size() == 3);
  CHECK(picture["edges"].size() == 2);
  std::set<std::string> labels;
  for (const auto& step : picture["objects"][1]["_ldraw_"]) labels.insert(step.value("text", ""));
  CHECK(labels.contains("text: \"" + printable(hostile) + '"'));
}

TEST_CASE("going up, a branch that brings a tag comes before one that only holds the arguments") {
  Office office;
  auto analyst = office.bus.connect("analyst");
  auto docs = analyst.subscribe("docs.>");
  auto tasks = analyst.subscribe("tasks.>");
  office.page("a", "text");
  take(docs);
  office.bus.connect("frontend").publish("tasks.a", "Read /shared/plan");
  take(tasks);
  const auto text =
      audit::render_text(office.trace(denied_call(analyst, "read_file", R"({"path":"/shared/plan"})")));
  INFO(text);
  REQUIRE(text.find("read earlier") != std::string::npos);
  CHECK(text.find("first exposed") < text.find("read earlier"));
}
