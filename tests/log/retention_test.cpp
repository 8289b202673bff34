#include <sys/stat.h>

#include "audit/render.hpp"
#include "cli/shell.hpp"
#include "log/depot.hpp"
#include "policy/load.hpp"

using namespace sealbus;
using namespace sealbus::test;
using state::Family;

namespace {

struct Ageing : Depot {
  json shown() { return bus.ask("retention"); }
  void await_past(const char* edge, Id id) {
    eventually([&] {
      std::this_thread::sleep_for(100ms);
      return parse_id(shown().at(edge).get<std::string>()) > id;
    });
  }
  /// Trims all that has been logged, and then turns retention off.
  void trim_all() {
    const auto last = writer.publish("news.last", "last").id;
    retain("lineage = '1s'\nbacklog = 'drop'");
    await_past("first_entry", last);
    retain("");
  }
  void await_waiting(const std::string& text) {
    eventually([&] { return shown().value("waits_for", "").find(text) != std::string::npos; });
  }
};

std::size_t room_taken(const std::filesystem::path& folder) {
  std::size_t bytes = 0;
  std::error_code changed;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder, changed)) {
    // RocksDB reserves room for its write-ahead log ahead of time.
    struct stat status {};
    if (::stat(file.path().c_str(), &status) == 0) bytes += std::min(status.st_blocks * 512, status.st_size);
  }
  return bytes;
}

}  // namespace

TEST_CASE("a mistake in the retention settings is refused") {
  for (const auto* settings : {"payloads = 7", "payloads = '0'", "max_size = '10GB'", "max_size = '0MiB'",
                               "size = '1GiB'", "backlog = 'maybe'", "payloads = '2d'\nlineage = '1d'"}) {
    CHECK_MESSAGE(!policy::load_policy(std::string("[retention]\n") + settings, "file"),
                  std::string(settings));
  }
  CHECK(policy::load_policy("retention.max_size = '2 GiB'", "file").or_throw()->retention.max_bytes ==
        2ULL << 30U);
  CHECK(!policy::load_policy("", "file").or_throw()->retention.is_set());
}

TEST_CASE_FIXTURE(Ageing, "payloads expire before lineage, and all still verifies") {
  const auto first = writer.publish("news.a", "an OLD word", {.source = "https://example.com/"});
  const auto second =
      writer.publish("news.a", std::string(50'000, 'x') + "an OLD word", {.parents = {first}});
  const auto saved = checkpoint();
  retain("payloads = '1s'");
  await_past("first_payload", second.id);
  retain("");
  eventually([&] { return files_with("an OLD word").empty(); });
  CHECK(problems(saved) == "");
  check_fields(trace(second.id)["nodes"][1],
               R"({"erased": true, "size": 11, "source": "https://example.com/"})");

  writer.publish("news.a", "new", {.parents = {first}});
  auto all = reader.subscribe("news.>", {.from = from_start});
  CHECK(take(all).payload == "new");
  tamper([&](state::Storage& storage, state::State& /*state*/) {
    replace_in(storage, Family::log, first.id, "example", "exumple");
  });
  check_says(problems(), "is not what writer signed");
}

TEST_CASE_FIXTURE(Ageing,
                  "trimming forgets no exposure, no store's taint, no spent key and no open session") {
  const auto saving = serve("save");
  const auto fetching = serve("fetch");
  const auto fetch = [&](const SendOptions& options) {
    return writer.call("fetch", R"({"url":"https://example.com/"})", options);
  };
  const auto page = fetch({.idempotency_key = "once"});
  writer.call("save", R"({"path":"/shared/a"})");
  const auto session = writer.open_session({.scope = "[tools.save]"});
  const auto old = checkpoint();
  trim_all();
  const auto saved = checkpoint();
  bus.restart();

  const auto later = writer.publish("news.a", "later");
  CHECK(later.taint == Names{"external"});
  const auto read_back = bus.connect("clean").call("save", R"({"path":"/shared/a"})");
  CHECK(read_back.taint == Names{"external"});
  CHECK_FAILS("idempotency_conflict", fetch({.idempotency_key = "once"}));
  CHECK_FAILS("out_of_scope", fetch({.session = session}));
  CHECK_FAILS("unknown_parent", writer.publish("news.a", "child", {.parents = {page}}));
  CHECK(runs == 3);

  CHECK(problems(saved) == "");
  check_says(problems(old), "proves nothing");
  CHECK_FAILS("erased", trace(page.id));
  for (const Id id : {later.id, read_back.id}) {
    check_says(audit::render_text(trace(id)), "has been trimmed");
    check_says(audit::render_dot(trace(id)), "has been trimmed");
    CHECK(bus.ask("trace", {{"id", to_string(id)}, {"down", true}, {"received", true}})["root"] ==
          to_string(id));
  }
  CHECK(bus.ask("agent.show", {{"name", "writer"}})["exposure"][0]["tag"] == "external");
  const auto replayed = bus.ask("policy.replay", {{"text", depot_policy}});
  CHECK(replayed["messages"] >= 4);
  CHECK(replayed["not_judged"] == 1);
}

TEST_CASE_FIXTURE(Ageing, "a recall works on a trimmed log with erased payloads, which still verifies") {
  const auto publish = [&] {
    return writer.publish("news.a", "a page", {.source = "https://example.com/a"}).id;
  };
  const auto recall = [&] {
    const auto id = bus.ask("recall", {{"source", "https://example.com/a"}}).at("recall");
    eventually([&] {
      return bus.ask("agent.show", {{"name", "writer"}}).dump().find("recalled:") != std::string::npos;
    });
    return json{{"id", id}};
  };
  const auto old = publish();
  const auto first = recall();
  bus.ask("recall.lift", first);
  trim_all();
  CHECK_FAILS("erased", bus.ask("recall", {{"id", to_string(old)}}));
  CHECK(bus.ask("recall.show", first).is_object());

  bus.ask("erase", {{"id", to_string(publish())}});
  const auto second = recall();
  CHECK(writer.publish("news.a", "tagged").taint.size() == 2);
  bus.ask("recall.lift", second);
  CHECK(problems() == "");
}

TEST_CASE_FIXTURE(Ageing, "a recalled message holds no retention back, and its recall outlives it") {
  auto desk = reader.subscribe("news.>", {.group = "desk"});
  bus.ask("agent.quarantine", {{"name", "writer"}});
  const auto poison = writer.publish("news.a", "poison").id;
  const json recall{{"id", bus.ask("recall", {{"id", to_string(poison)}}).at("recall")}};
  bus.ask("agent.release", {{"name", "writer"}});
  retain("lineage = '1s'");
  await_past("first_entry", poison);
  CHECK(shown()["lapsed"] == 1);
  CHECK(bus.ask("recall.show", recall)["counts"]["messages"] == 0);

  bus.ask("recall.lift", recall);
  writer.publish("news.a", "next");
  CHECK(take(desk).payload == "next");
}

TEST_CASE_FIXTURE(Ageing, "retention waits for a group's backlog, unless told to drop it") {
  reader.subscribe("news.>", {.group = "desk"});
  const auto owed = writer.publish("news.a", "owed").id;
  retain("lineage = '1s'");
  await_waiting("group desk of role reader on news.> to take message " + to_string(owed));
  SUBCASE("the group takes it") {
    auto desk = reader.subscribe("news.>", {.group = "desk"});
    CHECK(take(desk).payload == "owed");
  }
  SUBCASE("it is dropped, on the record") {
    retain("lineage = '1s'\nbacklog = 'drop'");
    eventually([&] { return shown()["lapsed"] == 1; });
  }
  await_past("first_entry", owed);
  retain("");
  writer.publish("news.a", "next");
  auto desk = reader.subscribe("news.>", {.group = "desk"});
  CHECK(take(desk).payload == "next");
}

TEST_CASE_FIXTURE(Ageing, "retention waits for a held command, whatever the backlog setting") {
  const auto held = error_of([&] { writer.call("pay", R"({"amount":5})", {.timeout = 200ms}); }).id();
  retain("lineage = '1s'\nbacklog = 'drop'");
  await_waiting("command " + to_string(held) + ", which is held");
  const auto paying = serve("pay");
  auto reviewer = bus.connect("reviewer");
  reviewer.approve(reviewer.holds().at(0).command);
  await_past("first_entry", held);
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Ageing, "a message is delivered although its attachment has been trimmed") {
  const auto attached = writer.publish("news.old", "attached");
  reader.subscribe("news.new", {.group = "desk"});
  writer.publish("news.new", "carrier", {.attachments = {attached}});
  retain("lineage = '1s'");
  await_past("first_entry", attached.id);
  auto desk = reader.subscribe("news.new", {.group = "desk"});
  const auto carrier = take(desk);
  CHECK(carrier.attachments.at(0).id == attached.id);
  CHECK(carrier.attachments.at(0).withheld);
}

TEST_CASE_FIXTURE(Ageing, "a size limit bounds the directory") {
  retain("max_size = '2MiB'");
  for (int count = 0; count < 40; ++count) writer.publish("news.a", std::string(500'000, 'x'));
  for (int count = 0; count < 22'000; ++count) writer.publish_async("news.a", "a small message");
  const auto last = writer.publish("news.a", "last").id;
  eventually([&] {
    const auto now = shown();
    return now["lineage_bytes"].get<int>() + now["payload_bytes"].get<int>() <= 2 << 20;
  });
  eventually([&] { return room_taken(database()) < 6 << 20; });
  CHECK(shown()["first_entry"] != "1000");
  CHECK(trace(last)["nodes"][0]["payload"] == "last");
  CHECK(problems() == "");
}

TEST_CASE_FIXTURE(Ageing, "the rows of trimmed entries go with them") {
  const auto rows = [&] {
    std::map<char, int> counts;
    tamper([&](state::Storage& storage, state::State& state) {
      storage.scan(Family::views, "$", "\x7f",
                   [&](std::string_view key, auto) { return ++counts[key.front()] > 0; });
      counts['#'] = static_cast<int>(state.log.kept(Id::none, 1000).size());
    });
    bus.start();
    return counts;
  };
  {
    const auto fetching = serve("fetch");
    auto news = reader.subscribe("news.>");
    for (int count = 0; count < 60; ++count) {
      auto visitor = bus.connect("writer");
      visitor.open_session({.ttl = 1ms});
      const auto session = visitor.open_session();
      visitor.publish("news.a", "a page", {.session = session});
      reader.publish("news.b", "a summary", {.parents = {take(news)}, .session = Id::none});
      take(news);
      visitor.call("fetch", R"({"url":"https://example.com/"})", {.session = session});
      visitor.close_session(session);
    }
  }
  const auto busy = rows();
  CHECK(busy.at(static_cast<char>(state::View::sessions)) == 120);
  // What one step keeps behind the horizon, a later one releases.
  trim_all();
  trim_all();
  for (const auto& view : rows()) CHECK_MESSAGE(view.second < 50, view.first);
  CHECK(problems() == "");
}

TEST_CASE_FIXTURE(Ageing, "trimming that retention did not do is tampering") {
  const auto last = writer.publish("news.a", "evidence").id;
  std::string expected;
  tamper([&](state::Storage& /*storage*/, state::State& state) {
    SUBCASE("off the record") {
      state.log.expire_payloads(*state.log.tree(last));
      auto horizon = state.log.horizon.row();
      horizon.payloads = raw(state::entry_after(last));
      state.log.horizon.set(horizon);
      expected = "retention did not record that";
    }
    SUBCASE("logged by whoever has the broker's key") {
      state.chain.resume(broker_key().bus.id, broker_key().key, wall_clock());
      state.record(wall_clock(),
                   state::event(fb::ExpiredT{.payloads_before = raw(last), .entries_before = 1000}));
      expected = "under a policy that has none";
    }
  });
  check_says(problems(), expected);
}
