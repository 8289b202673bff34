// What a restore makes the bus forget, and why that does no harm.
#include <future>

#include "faults/office.hpp"
#include "recovery/opened.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

struct EitherWay : Office {
  EitherWay() {
    SUBCASE("with the replaced data") {}
    SUBCASE("without it") { loses_data = true; }
  }

  void resume() const {
    ask("agent.clear", {{"name", "caller"}});
    ask("resume");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Office, "a recall reads the log across the ids that a restore skipped") {
  const auto publish = [&] {
    bus.connect("writer").publish("news.a", "", {.source = "https://evil.example/"});
  };
  publish();
  back_up();
  restore();
  publish();
  CHECK(ask("recall.preview", {{"source", "https://evil.example/"}})["counts"]["inputs"] == 2);
  ask("recall", {{"source", "https://evil.example/"}});
  eventually([&] { return ask("recall.list")["recalls"][0]["state"] == "applied"; });
}

TEST_CASE_FIXTURE(EitherWay, "no id is handed out twice, however often a backup is restored") {
  back_up();
  Id last = bus.connect("writer").publish("news.a", "lost").id;
  for (int round = 0; round < 2; ++round) {
    const auto report = restore();
    CHECK(report.first_id > last);
    CHECK_FAILS("not_found", ask("trace", {{"id", to_string(last)}}));
    CHECK(history().empty());
    if (!loses_data) CHECK(recovery::Opened(report.replaced).state.log.message(last));
    last = bus.connect("writer").publish("news.a", "lost too").id;
    CHECK(last > report.first_id);
  }
}

TEST_CASE_FIXTURE(EitherWay, "running clients carry on after a restore") {
  auto writer = bus.connect("writer");
  auto reader = bus.connect("reader");
  auto own = reader.subscribe("news.a");
  auto shared = reader.subscribe("news.a", {.group = "desk"});
  back_up();
  writer.publish("news.a", "lost");
  CHECK(take(own).payload == "lost");
  CHECK(take(shared).payload == "lost");

  bus.stop();
  const auto under_way = writer.publish_async("news.a", "never sent");
  restore();
  CHECK_FAILS("bus_restored", static_cast<void>(under_way.get()));
  writer.publish("news.a", "new");
  CHECK(take(own).payload == "new");
  CHECK(take(shared).payload == "new");
}

TEST_CASE_FIXTURE(EitherWay, "a command that was open at the backup never runs again") {
  auto caller = bus.connect("caller");
  const auto pay = [&] {
    return bus.connect("caller").call("pay", R"({"n":1})", {.idempotency_key = "one"});
  };
  auto first = std::async(std::launch::async, pay);
  CHECK_FAILS("awaiting_approval", caller.call("wire", "{}", {.timeout = 500ms}));
  eventually([&] { return ask("status").at("queued") == 1; });
  back_up();
  const auto payer = serve("pay");
  const auto wirer = serve("wire");
  first.get();
  const auto held = bus.connect("boss").holds().at(0).command;
  bus.connect("boss").approve(held);
  caller.call("wire", "{}");

  CHECK(restore().unknown_commands.size() == 2);
  resume();
  CHECK_FAILS("outcome_unknown", pay());
  CHECK_FAILS("outcome_unknown", bus.connect("caller").call("wire", "{}"));
  CHECK(bus.connect("boss").holds().empty());
  CHECK(bus.connect("caller").call("pay", R"({"n":2})").payload == "3");
}

TEST_CASE_FIXTURE(EitherWay, "a caller whose command is lost hears so at once") {
  back_up();
  auto caller = bus.connect("caller");
  auto waiting = std::async(std::launch::async,
                            [&] { return error_of([&] { caller.call("pay", R"({"n":1})"); }).code(); });
  eventually([&] { return ask("status").at("queued") == 1; });
  restore();
  CHECK(waiting.get() == "outcome_unknown");
}

TEST_CASE_FIXTURE(Office, "new commands wait for the operator, also across a restart") {
  back_up();
  restore();
  bus.restart();
  const auto payer = serve("pay");
  auto caller = bus.connect("caller");
  const Id expired = error_of([&] { caller.call("pay", R"({"n":1})", {.timeout = 500ms}); }).id();
  eventually([&] { return says(ask("trace", {{"id", to_string(expired)}}).dump(), "commands_paused"); });

  auto waiting = std::async(std::launch::async, [&] { return caller.call("pay", R"({"n":2})"); });
  eventually([&] { return ask("status").at("queued") == 1 && !ask("status").at("executors").empty(); });
  CHECK_FAILS("operator_only", bus.connect("writer").control("resume", "{}"));
  CHECK(runs == 0);
  ask("resume");
  CHECK(waiting.get().payload == "1");
}

TEST_CASE_FIXTURE(EitherWay, "what was read or stored after the backup still taints") {
  back_up();
  bus.connect("writer").publish("news.a", "poison", {.tags = {"web"}});
  auto reader = bus.connect("reader");
  auto news = reader.subscribe("news.a", {.from = from_start});
  take(news);
  const auto saver = serve("save");
  reader.call("save", "{}");

  CHECK(restore().exposure_is_assumed == loses_data);
  const auto expected = loses_data ? Names{"external", "web"} : Names{"web"};
  const auto note = bus.connect("reader").publish("notes", "");
  CHECK(note.taint == expected);
  CHECK(ask("trace", {{"id", to_string(note.id)}}).at("nodes").size() == 1);
  CHECK(bus.connect("historian").publish("notes", "").taint == (loses_data ? expected : Names{}));

  ask("resume");
  ask("agent.clear", {{"name", "reader"}});
  CHECK(bus.connect("reader").publish("notes", "").taint.empty());
  CHECK(bus.connect("reader").call("save", "{}").taint == expected);
}

TEST_CASE_FIXTURE(EitherWay, "sessions end, since their budgets are rewound") {
  const Id session = bus.connect("caller").open_session({.max_commands = 1});
  back_up();
  CHECK(restore().closed_sessions == 1);
  CHECK_FAILS("session_ended", bus.connect("caller").call("pay", R"({"n":1})", {.session = session}));
}

TEST_CASE_FIXTURE(Office, "keys and agents are carried over from the replaced data") {
  back_up();
  const auto pay = [&] {
    return bus.connect("caller").call("pay", R"({"n":1})", {.idempotency_key = "one"});
  };
  const auto payer = serve("pay");
  pay();
  ask("key.revoke", {{"name", "reader"}});
  ask("agent.remove", {{"name", "boss"}});
  ask("agent.quarantine", {{"name", "historian"}, {"reason", "a test"}});
  bus.add("newcomer", "writer");
  bus.admin().rotate_key("writer", 0s);

  SUBCASE("when it is whole") {}
  SUBCASE("when it does not open") {
    bus.stop();
    fs::remove(database() / "CURRENT");
  }
  SUBCASE("through a second restore") { restore(); }
  restore();
  ask("resume");
  CHECK(ask("status").at("quarantined") == Names{"historian"});
  CHECK_FAILS("key_refused", bus.connect("reader"));
  CHECK_FAILS("key_refused", bus.connect("boss"));
  CHECK_NOTHROW(bus.connect("newcomer").publish("news.a", ""));
  CHECK_NOTHROW(bus.connect("writer").publish("news.a", ""));
  CHECK_FAILS("outcome_unknown", pay());
  CHECK(runs == 1);
  check_verifies();
}
