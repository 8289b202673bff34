#include "cli/shell.hpp"
#include "log/depot.hpp"
#include "store/database.hpp"
#include "store/still.hpp"

using namespace sealbus;
using namespace sealbus::test;
using state::Family;

namespace {

struct Eraser : Depot {
  json erase(Id id) {
    auto answer = bus.ask("erase", {{"id", to_string(id)}});
    await_purge();
    return answer;
  }
  void await_purge() {
    eventually([&] { return bus.ask("retention").at("erasing") == false; });
  }
};

}  // namespace

TEST_CASE_FIXTURE(Eraser, "an erased payload leaves the disk, and its neighbours and lineage stay") {
  std::string padding;
  bool restarts = false;
  SUBCASE("from the write-ahead log") {}
  SUBCASE("from a table") { restarts = true; }
  SUBCASE("from a segment") { padding.assign(100'000, 'x'); }
  auto group = reader.subscribe("news.>", {.group = "desk", .limit = 1});
  writer.publish("news.a", "taken");
  take(group);
  for (int count = 0; count < 20; ++count) writer.publish_async("news.b", "before");
  const auto secret = writer.publish_async("news.b", padding + "a SECRET to forget").get();
  const auto child = writer.publish("news.b", "after", {.parents = {secret}, .attachments = {secret}});
  const auto saved = checkpoint();
  if (restarts) bus.restart();
  REQUIRE(!files_with("SECRET").empty());

  CHECK(erase(secret.id)["lapsed"] == json{"group desk of role reader on news.>"});
  CHECK(files_with("SECRET") == Names{});
  bus.restart();
  CHECK(problems(saved) == "");
  CHECK(verify().erased == 1);
  check_fields(trace(child.id)["nodes"][1], R"({"erased": true, "sender": "writer"})");

  auto rest = reader.subscribe("news.b", {.from = from_start});
  for (int count = 0; count < 20; ++count) CHECK(take(rest).payload == "before");
  const auto last = take(rest);
  CHECK(last.payload == "after");
  CHECK(last.attachments.at(0).withheld);
  CHECK_FAILS("bad_reference", writer.publish("news.b", "again", {.attachments = {secret}}));
  writer.publish("news.b", "still a parent", {.parents = {secret}});
}

TEST_CASE_FIXTURE(Eraser, "erasing a command takes what the log quoted of it, and no taint") {
  const auto saving = serve("save");
  const auto fetching = serve("fetch");
  const std::string url = R"({"url":"https://example.com/SECRET-page"})";
  const std::string path = R"({"path":"/shared/SECRET-folder/SECRET-file"})";
  const auto fetched = writer.call("fetch", url, {.idempotency_key = "once"});
  const auto stored = writer.call("save", path);
  std::string fingerprint;
  tamper([&](state::Storage& /*storage*/, state::State& state) {
    fingerprint = state.views.calls.find(fetched.parents.at(0))->fingerprint;
  });
  bus.start();
  REQUIRE(!files_with(fingerprint).empty());
  const auto saved = checkpoint();

  erase(fetched.parents.at(0));
  erase(stored.parents.at(0));
  CHECK(files_with("SECRET") == Names{});
  CHECK(files_with(fingerprint) == Names{});
  CHECK(problems(saved) == "");
  check_fields(bus.ask("policy.replay", {{"text", depot_policy}}), R"({"changed": 0, "not_judged": 2})");

  CHECK_FAILS("idempotency_conflict", writer.call("fetch", url, {.idempotency_key = "once"}));
  CHECK(runs == 2);
  auto clean = bus.connect("clean");
  CHECK(clean.call("save", R"({"path":"/shared/other"})").taint.empty());
  CHECK(clean.call("save", path).taint == Names{"external"});
}

TEST_CASE_FIXTURE(Eraser, "erasing a message takes it from the commands that passed it by reference") {
  const auto fetching = serve("fetch");
  const auto url = writer.publish("news.a", "https://example.com/SECRET");
  writer.call("fetch", R"({"url":{"$ref":")" + to_string(url.id) + "\"}}", {.attachments = {url}});
  erase(url.id);
  CHECK(files_with("SECRET") == Names{});
  CHECK(problems() == "");
}

TEST_CASE_FIXTURE(Eraser, "what is still in use is not erased") {
  const auto session = writer.open_session({.scope = "# a SECRET\n[tools.pay]"});
  const auto held = error_of([&] { writer.call("pay", R"({"amount":5})", {.timeout = 200ms}); }).id();
  CHECK_FAILS("still_needed", erase(held));
  CHECK_FAILS("still_needed", erase(session));
  CHECK_FAILS("not_found", erase(Id{999'999'000}));
  CHECK_FAILS("operator_only", writer.control("erase", json{{"id", to_string(session)}}.dump()));
  writer.close_session(session);
  erase(session);
  CHECK(files_with("SECRET") == Names{});
  CHECK(problems() == "");
}

TEST_CASE_FIXTURE(Eraser, "a caller is told when an attachment or an answer has been erased") {
  const auto paying = serve("pay");
  auto reviewer = bus.connect("reviewer");
  const auto invoice = writer.publish("news.a", "an invoice");
  const auto held = error_of([&] {
                      writer.call("pay", R"({"amount":5})", {.attachments = {invoice}, .timeout = 200ms});
                    }).id();
  erase(invoice.id);
  reviewer.approve(reviewer.holds().at(0).command);
  CHECK_FAILS("erased", writer.collect(held));
  CHECK(runs == 0);

  const auto fetching = serve("fetch");
  const auto call = [&] {
    return writer.call("fetch", R"({"url":"https://example.com/"})", {.idempotency_key = "k"});
  };
  erase(call().id);
  CHECK_FAILS("erased", call());
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(Eraser, "a purge waits for a reader, and outlives a restart") {
  const auto secret = writer.publish("news.a", std::string(50'000, 'x') + "SECRET");
  {
    const auto hold = store::hold_segments(database());
    bus.ask("erase", {{"id", to_string(secret.id)}});
    bus.restart();
    CHECK(bus.ask("retention").at("erasing") == true);
    CHECK(!files_with("SECRET").empty());
  }
  await_purge();
  CHECK(files_with("SECRET") == Names{});
}

TEST_CASE_FIXTURE(Eraser, "a payload that a crash left in a segment is wiped at the next start") {
  bus.stop();
  store::Database(database())
      .writer()
      ->put(Family::bodies, "never committed", std::string(50'000, 'x') + "SECRET");
  REQUIRE(!files_with("SECRET").empty());
  bus.start();
  CHECK(files_with("SECRET") == Names{});
}

TEST_CASE_FIXTURE(Eraser, "an erasure without the operator's order is tampering") {
  const auto fetching = serve("fetch");
  const auto command = writer.call("fetch", R"({"url":"https://example.com/"})").parents.at(0);
  std::string expected = "the log has no erasure of it";
  tamper([&](state::Storage& /*storage*/, state::State& state) {
    SUBCASE("of a payload") { state.log.erase_payload(state.log.at(command)); }
    SUBCASE("of a quote") { state.chain.blot_quotes(command); }
    SUBCASE("logged by whoever has the broker's key") {
      state.chain.resume(broker_key().bus.id, broker_key().key, wall_clock());
      state.record(wall_clock(), state::event(fb::ErasedT{.message = raw(command)}));
      expected = "without the operator's signed order";
    }
  });
  check_says(problems(), expected);
}

TEST_CASE("erase works on a stopped bus, and returns once the bytes are gone") {
  Shell shell(depot_policy);
  shell.serve({"writer", "reader"});
  const auto id = shell.id({"pub", "news.a", "a SECRET", "--as", "writer"});
  shell.run({"sub", "news.>", "--as", "reader", "--from", "start", "--count", "1"});
  shell.stop_broker();
  check_fields(shell.object({"erase", id}), R"({"on_disk": false, "read_by": ["reader"]})");
  for (const auto& file : files_in(shell.path()))
    CHECK_MESSAGE(file.second.find("SECRET") == std::string::npos, file.first);
  check_says(shell.run({"trace", id}).out, "8 bytes, erased");
  check_says(shell.run({"audit", "verify"}).out, "erased 1 payload");
  shell.run({"trace", id, "--bundle", "bundle"});
  check_says(shell.run({"audit", "verify", "--bundle", "bundle"}).out, "1 message, 0 with the payload");
}
