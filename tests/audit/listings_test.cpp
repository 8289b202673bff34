#include "admin/operator.hpp"
#include "support/bus.hpp"

using namespace sealbus;
using namespace sealbus::test;
using nlohmann::json;

namespace {

constexpr std::string_view rules = R"(
broker.max_deliveries = 1
[roles.writer]
publish = ["news.>"]
[roles.reader]
subscribe = ["news.>"]
tools.save = {}
[roles.worker]
memory = "message"
executes = ["save"]
[tools.save]
accepts = ["external"]
store = "files"
store_key = "path"
args.path.under = ["/notes"]
)";

}  // namespace

TEST_CASE("the listings show agents, keys, dead letters and stores") {
  Bus bus(rules);
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  const Executor save(bus.connect("worker"), "save", [](const Command&) { return "saved"; });
  CHECK(bus.ask("store.show", {{"store", "files"}}) == json{{"stores", json::array()}});

  auto news = reader.subscribe("news.*", {.group = "desk", .manual_ack = true});
  const auto page = to_string(writer.publish("news.a", "text", {.source = "https://example.com/a"}).id);
  news.retry(take(news));
  const auto command = to_string(reader.call("save", R"({"path":"/notes//a"})").parents.front());
  bus.add("gone", "writer");
  bus.admin().remove_agent("gone");
  bus.admin().rotate_key("writer", 1h);

  const auto agents = bus.ask("agent.list")["agents"];
  REQUIRE(agents.size() == 3);
  CHECK(agents[2] == json{{"name", "writer"},
                          {"role", "writer"},
                          {"exposure", {"external"}},
                          {"trust", 100},
                          {"valid_keys", 2},
                          {"quarantined", false}});

  const auto shown = bus.ask("agent.show", {{"name", "reader"}});
  CHECK(shown["memory"] == "agent");
  CHECK(shown["exposure"][0] ==
        json{{"tag", "external"}, {"message", page}, {"source", "https://example.com/a"}});
  CHECK(shown["keys"][0]["expires"].is_null());
  const auto gone = bus.ask("agent.show", {{"name", "gone"}});
  CHECK(gone["role"].is_null());
  CHECK(gone["keys"][0]["state"] == "expired");

  bus.ask("key.revoke", {{"name", "writer"}});
  CHECK(bus.ask("key.list")["keys"].size() == 5);
  CHECK(bus.ask("key.list", {{"name", "writer"}})["keys"][1]["state"] == "revoked");

  eventually([&] { return !bus.ask("dead_letters.list")["dead_letters"].empty(); });
  auto letter = bus.ask("dead_letters.list")["dead_letters"][0];
  CHECK(letter.erase("time") == 1);
  CHECK(letter == json{{"id", page},
                       {"sender", "writer"},
                       {"topic", "news.a"},
                       {"role", "reader"},
                       {"group", "desk"},
                       {"pattern", "news.*"},
                       {"deliveries", 1},
                       {"erased", false}});

  const json taint = json::array({{{"tag", "external"}, {"message", command}}});
  CHECK(bus.ask("store.show")["stores"] ==
        json::array({{{"store", "files"}, {"key", "/notes/a"}, {"taint", taint}}}));

  CHECK_FAILS("unknown_agent", bus.ask("agent.show", {{"name", "nobody"}}));
  CHECK_FAILS("unknown_agent", bus.ask("key.list", {{"name", "nobody"}}));
  CHECK_FAILS("invalid_input", bus.ask("agent.show"));
  CHECK_FAILS("invalid_input", bus.ask("agent.show", {{"name", "a b"}}));
  CHECK_FAILS("not_found", bus.ask("store.show", {{"store", "fiels"}}));
  CHECK_FAILS("invalid_input", bus.ask("agent.lsit"));
  CHECK_FAILS("operator_only", reader.control("agent.list"));
}
