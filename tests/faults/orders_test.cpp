// Where a restore or a salvage meets recall, erasure, retention and the audit.
#include <csignal>
#include <fstream>
#include "base/files.hpp"
#include "base/text.hpp"

#include "faults/failing_disk.hpp"
#include "faults/office.hpp"
#include "recovery/files.hpp"
#include "recovery/opened.hpp"
#include "recovery/salvage.hpp"
#include "state/zones.hpp"

using namespace sealbus;
using namespace sealbus::test;
using nlohmann::json;

namespace {

constexpr const char* evil = "https://evil.example/";
constexpr std::string_view filing = R"(
roles.filer = {tools.file = {}}
roles.clerk = {executes = ["file"], memory = "message"}
tools.file = {taints = [], accepts = ["web"], store = "cabinet", store_key = "path", args.path.under = ["/"]}
)";

bool has_text(const fs::path& folder, std::string_view text) {
  return std::ranges::any_of(recovery::files_in(folder), [&](const fs::path& path) {
    return says(read_file(folder / path, SIZE_MAX), text);
  });
}

struct Ordered : Office {
  Ordered() {
    bus.reload(policy);
    for (const char* name : {"filer", "clerk"}) bus.add(name);
    bus.add("visitor", "filer");
  }

  static json naming(Id id) { return {{"id", to_string(id)}}; }
  json recall(const json& terms) const {
    json named{{"id", ask("recall", terms).at("recall")}};
    await_tagging();
    return named;
  }
  void await_tagging() const {
    eventually([&] { return !says(ask("recall.list").dump(), "tagging"); });
  }
  void erase(Id id) const {
    ask("erase", naming(id));
    await_purge();
  }
  void await_purge() const {
    eventually([&] { return ask("retention").at("erasing") == false; });
  }
  [[nodiscard]] bool database_has(std::string_view text) {
    bus.stop();
    return has_text(database(), text);
  }
  Message file(const char* agent, const std::string& path, const SendOptions& options = {}) {
    const Executor clerk(bus.connect("clerk"), "file", [](const Command& /*command*/) { return ""; });
    return bus.connect(agent, "filer").call("file", json{{"path", path}}.dump(), options);
  }
  void trim_past(Id id) {
    bus.reload(policy + "retention.lineage = '1s'\n");
    eventually([&] { return parse_id(ask("retention").at("first_entry").get<std::string>()) > id; });
    bus.reload(policy);
  }

  std::string policy = std::string(office_policy) + std::string(filing);
};

}  // namespace

TEST_CASE_FIXTURE(Ordered, "a payload that was erased after the backup stays erased") {
  const Id note = bus.connect("writer").publish("news.a", "a SECRET").id;
  bus.connect("writer").publish("news.a", "kept");
  const Id command = file("filer", "/SECRET", {.tags = {"web"}}).parents.at(0);
  back_up();
  erase(note);
  erase(command);

  SUBCASE("at once") {}
  SUBCASE("through a second restore") { restore(); }
  CHECK(restore().carried.at("Erased") == 2);
  CHECK(history() == Names{"kept"});
  CHECK_NOTHROW(ask("policy.replay", {{"text", policy}}));
  await_purge();
  check_verifies();
  CHECK_FALSE(database_has("SECRET"));
}

TEST_CASE_FIXTURE(Ordered, "a restore leaves no copy of a store key that an erasure would miss or not name") {
  const Id command = file("filer", "/SECRET", {.tags = {"web"}}).parents.at(0);
  back_up();
  const auto replaced = restore().replaced;
  const auto erased = json::parse(cli({"erase", to_string(command), "--json"}).out);
  CHECK(erased.at("copies") == Names{replaced.string()});
  CHECK_FALSE(database_has("SECRET"));
}

TEST_CASE_FIXTURE(Ordered, "what a command stored still taints if it was sent and erased after the backup") {
  back_up();
  erase(file("filer", "/a/b", {.tags = {"web"}}).parents.at(0));
  restore();
  ask("resume");
  SUBCASE("at its key") { CHECK(file("visitor", "/a/b").taint == Names{"web"}); }
  SUBCASE("in its folder") { CHECK(file("visitor", "/a").taint == Names{"web"}); }
  check_verifies();
}

TEST_CASE_FIXTURE(Ordered, "a recall from after the backup holds, and can be lifted") {
  const auto read = [&](const std::string& topic) {
    const Id id = bus.connect("writer").publish(topic, "poison", {.source = evil}).id;
    auto reader = bus.connect("reader");
    auto news = reader.subscribe(topic, {.from = from_start});
    take(news);
    return id;
  };
  const Id early = read("news.a");
  back_up();
  json named;
  bool blocks = false;
  SUBCASE("of a source") {
    named = recall({{"source", evil}});
    blocks = true;
  }
  SUBCASE("of a message in the backup") { named = recall(naming(early)); }
  SUBCASE("of a lost message") { named = recall(naming(read("news.b"))); }
  restore();
  await_tagging();

  const auto publish = [&] { bus.connect("writer").publish("news.c", "", {.source = evil}); };
  if (blocks) CHECK_FAILS("source_recalled", publish());
  CHECK_FAILS("recalled", bus.connect("reader").call("save", "{}"));
  CHECK(ask("recall.show", named).at("state") == "applied");
  check_verifies();
  ask("recall.lift", named);
  CHECK_NOTHROW(publish());
  CHECK(bus.connect("reader").publish("notes", "").taint == Names{"external"});

  restore();
  CHECK(ask("recall.show", named).at("state") == "lifted");
  check_verifies();
}

TEST_CASE_FIXTURE(Ordered, "orders are carried over from data that retention has trimmed past the backup") {
  back_up();
  const auto pay = [&] {
    return bus.connect("caller").call("pay", R"({"n":1})", {.idempotency_key = "one"});
  };
  const auto payer = serve("pay");
  pay();
  ask("key.revoke", {{"name", "reader"}});
  ask("agent.remove", {{"name", "boss"}});
  ask("agent.quarantine", {{"name", "historian"}, {"reason", "a test"}});
  recall({{"source", evil}});
  trim_past(bus.connect("writer").publish("news.a", "").id);

  CHECK(restore().exposure_is_assumed);
  ask("agent.clear", {{"name", "caller"}});
  CHECK(ask("status").at("quarantined") == Names{"historian"});
  CHECK_FAILS("key_refused", bus.connect("reader"));
  CHECK_FAILS("key_refused", bus.connect("boss"));
  CHECK_FAILS("source_recalled", bus.connect("writer").publish("news.a", "", {.source = evil}));
  CHECK_FAILS("outcome_unknown", pay());
  check_verifies();
}

TEST_CASE_FIXTURE(Ordered, "a backup of a trimmed bus verifies, and its restore can be trimmed in turn") {
  trim_past(bus.connect("writer").publish("news.a", "old").id);
  erase(bus.connect("writer").publish("news.a", "erased").id);
  bus.connect("writer").publish("news.a", std::string(40'000, 'k'));
  const auto saved = elsewhere.path() / "checkpoint";
  create_file(saved, cli({"audit", "checkpoint"}).out, 0600);
  back_up();
  const auto verified = run({sealbus_program, "audit", "verify", "--dir", copy, "--checkpoint", saved});
  CHECK_MESSAGE(verified.status == 0, verified.out, verified.err);
  CHECK_NOTHROW(recovery::check_files(copy, recovery::Backup::load(copy)));

  const Id epoch = restore().first_id;
  CHECK(history() == Names{std::string(40'000, 'k')});
  CHECK(cli({"audit", "verify", "--checkpoint", saved}).status == 0);
  trim_past(epoch);
  bus.restart();
  check_verifies();
}

TEST_CASE_FIXTURE(Ordered, "retention frees space while the disk is too full for messages") {
  const Id old = bus.connect("writer").publish("news.a", "SECRET" + std::string(40'000, '.')).id;
  bus.stop();
  std::ofstream(bus.directory().policy_file(), std::ios::app) << "retention.lineage = '1s'\n";
  const FailingDisk disk(bus.directory().data());
  disk.sync_all();
  Process broker({sealbus_program, "serve", "--dir", bus.directory().root}, disk.launch({"FAULT_FREE=1"}));
  eventually([&] { return says(cli({"health"}).out, "disk_full"); });
  CHECK_FAILS("disk_full", bus.connect("writer").publish("news.a", ""));
  eventually([&] { return parse_id(ask("retention").at("first_entry").get<std::string>()) > old; });
  eventually([&] { return !has_text(database() / "bodies", "SECRET"); });
  CHECK(broker.stop(SIGTERM).status == 0);
  check_verifies();
}

TEST_CASE_FIXTURE(Ordered, "an entry cannot be hidden from the audit unnoticed") {
  const Id denied = error_of([&] { bus.connect("reader").call("pay", "{}"); }).id();
  bus.stop();
  {
    recovery::Opened data(database());
    auto& zones = data.state.views.zones;
    SUBCASE("as routine") { std::ranges::fill(zones.edit(state::zone_of(denied)).notable, 0); }
    SUBCASE("under another time") { zones.edit(state::zone_of(denied)).latest = 0; }
    SUBCASE("with its whole zone") { zones.erase(state::zone_of(denied)); }
    data.commit();
  }
  CHECK(says(cli({"audit", "verify"}).out, "The views hide entry"));
}

TEST_CASE_FIXTURE(Ordered, "the audit shows a restore") {
  back_up();
  const Id epoch = restore().first_id;
  const auto rows = ask("audit.list").at("rows");
  const auto row = std::ranges::find_if(rows, [](const json& one) { return one.at("kind") == "epoch"; });
  REQUIRE(row != rows.end());
  CHECK(row->at("id") == to_string(epoch));
  CHECK(says(cli({"audit", "list"}).out, "restore: the bus may have lost"));
}

TEST_CASE_FIXTURE(Ordered, "the views cannot forget unnoticed what a restore carried over") {
  back_up();
  loses_data = true;
  restore();
  bus.stop();
  {
    recovery::Opened data(database());
    SUBCASE("of an agent") { data.state.views.agents.edit("reader").exposure.clear(); }
    SUBCASE("of a store") { data.state.views.stores.erase_all("files"); }
    data.commit();
  }
  CHECK(says(cli({"audit", "verify"}).out, "The views have forgotten"));
}

TEST_CASE_FIXTURE(Ordered, "salvage keeps the alerts, trust and lifting that follow a loss") {
  const Id lost = bus.connect("writer").publish("news.a", std::string(40'000, '.')).id;
  CHECK_THROWS(bus.connect("reader").call("pay", "{}"));
  const auto named = recall(naming(lost));
  ask("recall.lift", named);
  const auto trust = [&] { return ask("agent.show", {{"name", "reader"}}).at("trust").at("changes"); };
  eventually([&] { return !ask("alerts.list").at("alerts").empty() && !trust().empty(); });
  const auto alerts = ask("alerts.list");
  const auto changes = trust();
  bus.stop();
  fs::remove_all(database() / "bodies");

  REQUIRE(recovery::salvage(bus.directory()));
  start_rewound();
  CHECK(ask("alerts.list") == alerts);
  CHECK(trust() == changes);
  CHECK(ask("recall.show", named).at("state") == "lifted");
  check_verifies();
}
