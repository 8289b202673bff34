#include <map>

#include "cli/shell.hpp"
#include "support/http.hpp"

namespace sealbus::test {
namespace {

constexpr std::string_view rules = R"(
[roles.scout]
publish = ["docs.>"]
tools.read_file = {}
[tools.read_file]
args.path.under = ["/shared"]
)";

Names denied_call(const std::string& reason = "secret reason") {
  return {"call", "read_file", R"({"path":"/etc/secret"})", "--reason", reason, "--as", "scout"};
}

std::string address_in(const std::string& line) {
  const auto start = line.find("//") + 2;
  return line.substr(start, line.rfind('/') - start);
}

TEST_CASE("hostile text in the audit trail stays text in each format") {
  Shell shell(rules);
  shell.serve({"scout"});
  const std::string hostile = " =cmd|\"x\";+1\n\x1b[2J\u202e";
  const auto id = shell.object(denied_call(hostile), 3)["id"];
  shell.stop_broker();

  const auto row = shell.object({"audit", "list", "--since", "1h", "--tool", "read_file"});
  CHECK(row["id"] == id);
  CHECK(row["stated_reason"] == hostile);
  const auto csv = lines_of(shell.run({"audit", "list", "--verdict", "denied", "--format", "csv"}).out);
  REQUIRE(csv.size() == 2);
  check_says(csv[1], R"(," '=cmd|""x"";'+1\n\x1b[2J\u202e",)");
  check_says(shell.run({"audit", "list"}).out, R"((untrusted)  =cmd|"x";+1\n\x1b[2J\u202e)");
  CHECK(shell.objects({"audit", "list", "--limit", "2"}).size() == 2);
  CHECK(shell.objects({"audit", "list", "--until", "2020-01-01"}).empty());

  check_fields(shell.object({"audit", "summary"}),
               R"({"agent": "scout", "calls": 1, "denials": 1, "calls_before": 0})");
  check_says(shell.run({"audit", "summary"}).out, "1, first /etc/secret");
  check_says(shell.run({"audit", "summary", "--format", "csv"}).out, R"("scout","1","0","1","0")");
  check_says(shell.run({"audit", "list", "--since", "yesterday"}, 2).err, "--since");
  check_says(shell.run({"audit", "list", "--since", "1h", "--until", "2h"}, 2).err, "--until");
  CHECK(shell.run({"audit", "list", "--verdict", "bad"}, 2).out.empty());
}

TEST_CASE("audit list --follow shows what comes, across a restart, and stops cleanly") {
  Shell shell(rules);
  shell.serve({"scout"});
  const auto follower = shell.start({"audit", "list", "--follow", "--all", "--json"}, "Following");
  for (const char* reason : {"before", "after"}) {
    shell.run(denied_call(reason), 3);
    follower->await_line('"' + std::string(reason) + '"');
    shell.stop_broker();
    shell.serve();
  }
  const auto finished = follower->stop(SIGINT);
  CHECK(finished.status == 0);
  CHECK(finished.out.find("audit.list") == std::string::npos);
}

TEST_CASE("health and metrics need no key, and tell a stalled broker from a dead one") {
  const Shell shell(rules);
  shell.run({"agent", "add", "scout", "--role", "scout"});
  check_says(shell.run({"health"}, 1).out, "down");
  const auto broker = shell.start({"serve"}, "Listening on");
  std::filesystem::remove(shell.path() / "keys/operator.key");
  check_fields(shell.object({"health", "--max-age", "1h"}), R"({"status": "ok", "ready": true})");

  shell.run(denied_call(), 3);
  shell.run({"call", "invented", "{}", "--as", "scout"}, 3);
  const auto server = shell.start({"metrics", "--listen", "0", "--max-age", "1h"});
  const auto address = address_in(server->await_line("Listening on"));
  std::string metrics;
  eventually([&] {
    metrics = http_get(address, "/metrics");
    return metrics.find(R"x(sealbus_commands_total{tool="(other)",verdict="denied"} 1)x") !=
           std::string::npos;
  });
  check_says(metrics, "\nsealbus_up 1\n");
  check_says(metrics, R"(sealbus_commands_total{tool="read_file",verdict="denied"} 1)");
  check_says(metrics, R"(sealbus_denials_total{code="path_not_allowed"} 1)");
  CHECK(metrics.find("invented") == std::string::npos);
  check_says(http_get(address, "/readyz"), "200 OK");
  check_says(http_get(address, "/other"), "404");

  broker->signal(SIGSTOP);
  check_fields(shell.object({"health", "--max-age", "0"}, 1), R"({"status": "stalled", "live": false})");
  broker->stop(SIGKILL);
  check_says(http_get(address, "/healthz"), "503");
  CHECK(shell.run({"metrics"}, 1).out.ends_with("sealbus_up 0\n"));
  CHECK(server->stop(SIGTERM).status == 0);

  check_says(shell.run({"serve", "--metrics-file", "sealbus.toml"}, 2).err, "--metrics-file");
  check_says(shell.read("sealbus.toml"), "roles.scout");
}

TEST_CASE("the JSON log has denials and acts, within a ration and without agents' text") {
  const Shell shell(rules);
  const auto broker = shell.start({"serve", "--log-format", "json"}, "Listening on");
  shell.run({"agent", "add", "scout", "--role", "scout"});
  shell.run(denied_call(), 3);
  shell.run({"pub", "secret.topic", "--lines", "--as", "scout"}, 3, {.input = std::string(200, '\n')});
  const auto log = broker->stop(SIGTERM).err;
  CHECK(log.find("secret") == std::string::npos);

  std::map<std::string, std::vector<json>> events;
  for (const auto& line : lines_of(log)) events[json::parse(line).at("event")].push_back(json::parse(line));
  check_fields(events["started"].at(0), R"({"level": "info"})");
  check_fields(events["act"].at(0), R"({"verb": "agent.add"})");
  check_fields(events["denial"].at(0), R"({"agent": "scout", "tool": "read_file", "code": "path_not_allowed",
                                           "rule": "tools.read_file.args.path.under"})");
  auto denials = events["denial"].size();
  CHECK(denials < 100);
  for (const auto& suppressed : events["suppressed"]) denials += suppressed["count"].get<std::size_t>();
  CHECK(denials == 201);
  check_fields(json::parse(shell.run({"serve", "--log-format", "json", "--dir", "nowhere"}, 2).err),
               R"({"event": "failed", "code": "no_bus"})");
}

TEST_CASE("a trace as OTLP continues its sender's trace, and holds no payload") {
  Shell shell(rules);
  shell.serve({"scout"});
  const std::string trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
  const auto page = shell.id({"pub", "docs.a", "secret", "--as", "scout", "--traceparent",
                              "00-" + trace_id + "-00f067aa0ba902b7-01"});
  auto call = denied_call();
  call.insert(call.end(), {"--parent", page});
  const std::string command = shell.object(call, 3)["id"];
  const auto text = shell.run({"trace", command, "--format", "otlp"}).out;
  CHECK(text.find("secret") == std::string::npos);

  const auto spans = json::parse(text)["resourceSpans"].at(0)["scopeSpans"].at(0)["spans"];
  REQUIRE(spans.size() == 2);
  check_fields(spans[0], R"({"name": "system_command read_file", "kind": 3,
                             "status": {"code": 2, "message": "path_not_allowed"}})");
  CHECK(spans[0]["parentSpanId"] == spans[1]["spanId"]);
  CHECK(spans[1]["parentSpanId"] == "00f067aa0ba902b7");
  CHECK(shell.object({"trace", command})["nodes"][0]["traceparent"] ==
        "00-" + trace_id + '-' + spans[0]["spanId"].get<std::string>() + "-01");
  for (const auto& span : spans) {
    CHECK(span["traceId"] == trace_id);
    CHECK(span["spanId"].get<std::string>().size() == 16);
    CHECK(span["startTimeUnixNano"].get<std::string>().size() == 19);
  }
}

}  // namespace
}  // namespace sealbus::test
