#include <algorithm>
#include <atomic>
#include <future>

#include "admin/operator.hpp"
#include "bus/news.hpp"

using namespace sealbus;
using namespace sealbus::test;
namespace fs = std::filesystem;

namespace {

struct Keys : News {
  /// A copy that no rotation will replace.
  fs::path copy_of_key(const std::string& name) {
    auto copy = elsewhere.path() / (name + ".copy");
    fs::copy_file(bus.directory().key_file(name), copy);
    return copy;
  }

  identity::PublicKey make_key(const std::string& name, const fs::path& file) {
    return admin::create_key(identity::load_bus_card(bus.directory().card_file()), name, file);
  }

  TempDir elsewhere;
};

bool succeeds(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TEST_CASE_FIXTURE(Keys, "rotation under load loses and repeats nothing") {
  Duration grace = 0ms;
  SUBCASE("without a grace") {}
  SUBCASE("with one") { grace = 5min; }

  const SubscribeOptions grouped{.group = "team"};
  auto first = bus.connect("first", "reader");
  auto second = bus.connect("second", "reader");
  auto plain = reader.subscribe("news.a");
  std::array members{first.subscribe("news.a", grouped), second.subscribe("news.a", grouped)};

  std::atomic<int> shared = 0;
  const auto work = [&](Subscription& member) {
    Names payloads;
    for (const auto& message : member) {
      payloads.push_back(message.payload);
      ++shared;
    }
    return payloads;
  };
  std::array shares{std::async(std::launch::async, work, std::ref(members[0])),
                    std::async(std::launch::async, work, std::ref(members[1]))};
  auto heard = std::async(std::launch::async, [&] { return payloads_until_last(plain); });
  auto rotations = std::async(std::launch::async, [&] {
    for (int round = 0; round < 3; ++round) {
      for (const auto* name : {"writer", "reader", "first", "second"}) bus.admin().rotate_key(name, grace);
      // Longer than clients take to notice.
      std::this_thread::sleep_for(500ms);
    }
  });
  int sent = 0;
  while (rotations.wait_for(1ms) == std::future_status::timeout) {
    for (int burst = 0; burst < 50; ++burst) writer.publish_async("news.a", std::to_string(sent++));
  }
  rotations.get();
  writer.flush();
  // Ending the grace early shows that the clients have moved on.
  for (const auto* name : {"writer", "reader", "first", "second"}) bus.admin().rotate_key(name, 0ms);
  writer.publish("news.a", "last");
  CHECK((heard.get() == numbered(sent)));

  CHECK_NOTHROW(eventually([&] { return shared > sent; }));
  for (auto& member : members) member.close();
  auto all = shares[0].get();
  const auto rest = shares[1].get();
  CHECK((!all.empty() && !rest.empty()));
  all.insert(all.end(), rest.begin(), rest.end());
  auto expected = numbered(sent);
  expected.emplace_back("last");
  std::ranges::sort(all);
  std::ranges::sort(expected);
  CHECK(all.size() == expected.size());
  CHECK((all == expected));
}

TEST_CASE("rotating a busy executor's key loses no command") {
  Duration grace = 0ms;
  SUBCASE("without a grace") {}
  SUBCASE("with one") { grace = 5min; }

  Bus bus("roles.caller.tools.work = {}\nroles.worker.executes = ['work']\ntools.work.taints = []");
  auto caller = bus.connect("caller");
  std::atomic<int> runs = 0;
  const Executor worker(bus.connect("worker"), "work",
                        [&](const Command&) { return std::to_string(++runs); });
  const auto rotations = std::async(std::launch::async, [&] {
                           for (int round = 0; round < 4; ++round) {
                             bus.admin().rotate_key("worker", grace);
                             // Longer than clients take to notice.
                             std::this_thread::sleep_for(500ms);
                           }
                         }).share();
  const auto keep_calling = [rotations, &caller] {
    int calls = 0;
    for (; rotations.wait_for(0ms) == std::future_status::timeout; ++calls) caller.call("work", "{}");
    return calls;
  };
  auto other = std::async(std::launch::async, keep_calling);
  const int calls = keep_calling() + other.get();
  rotations.get();
  CHECK(runs == calls);
}

TEST_CASE_FIXTURE(Keys, "the old key works through its grace, and no longer") {
  const auto old_key = copy_of_key("writer");
  bus.admin().rotate_key("writer", 1h);
  RawClient old(old_key);
  REQUIRE(old.hello() == "Welcome");
  old.submit(old.signed_frame(old.tree(0, "news.a", {"in time"})));

  bus.admin().rotate_key("writer", 50ms);
  CHECK(old.outcome() == "key_expired");
  old.send(old.signed_frame(old.tree(1, "news.a", {"too late"})));
  CHECK(old.outcome() == "key_expired");
  CHECK(old.hello() == "key_expired");
  CHECK_FAILS("key_refused", Client{old_key});
  CHECK(history() == Names{"in time"});
}

TEST_CASE_FIXTURE(Keys, "a backlog outlives the key that signed it") {
  const auto issued = bus.admin().add_agent("brief", "writer", {.ttl = 1500ms});
  Client brief(issued.file);
  brief.publish("news.a", "in time");
  eventually([&] { return wall_clock() >= issued.expires; });
  CHECK_FAILS("key_expired", brief.publish("news.a", "too late"));
  CHECK_FAILS("key_expired", Client{issued.file});
  CHECK(history() == Names{"in time"});

  bus.admin().rotate_key("brief", 0ms);
  eventually([&] { return succeeds([&] { brief.publish("news.a", "renewed"); }); });
}

TEST_CASE_FIXTURE(Keys, "revocation cuts open connections and stops what waits for delivery") {
  RawClient thief(bus.add("stolen", "writer"));
  REQUIRE(thief.hello() == "Welcome");
  auto waiting = reader.subscribe("news.a", {.group = "waiting"});
  auto retrying = reader.subscribe("news.a", {.group = "retrying"});
  thief.submit(thief.signed_frame(thief.tree(0, "news.a", {"queued"})));
  const auto handed = take(retrying);
  retrying.retry(handed);
  retrying.close();

  bus.ask("key.revoke", {{"name", "stolen"}});
  CHECK(thief.outcome() == "key_revoked");
  thief.send(thief.signed_frame(thief.tree(1, "news.a", {"after"})));
  CHECK(thief.outcome() == "key_revoked");
  CHECK_FAILS("key_refused", Client{bus.add("stolen")});

  CHECK(history().empty());
  CHECK(payloads_until_last(waiting).empty());
  auto again = reader.subscribe("news.a", {.group = "retrying"});
  CHECK(payloads_until_last(again).empty());

  bus.ask("key.revoke", {{"name", "reader"}});
  writer.publish("news.a", "secret");
  CHECK_FAILS("key_revoked", take(waiting));
}

TEST_CASE_FIXTURE(Keys, "revoking one key spares the agent's others") {
  const auto old_key = identity::load_key_file(bus.add("writer")).key.id();
  writer.publish("news.a", "old");
  bus.admin().rotate_key("writer", 1h);
  CHECK_FAILS("not_found", bus.ask("key.revoke", {{"name", "reader"}, {"key", to_string(old_key)}}));
  bus.ask("key.revoke", {{"name", "writer"}, {"key", to_string(old_key)}});
  writer.publish("news.a", "new");
  CHECK(history() == Names{"new"});
}

TEST_CASE_FIXTURE(Keys, "an agent can keep its secret to itself") {
  const auto file = elsewhere.path() / "remote.key";
  const auto first = make_key("remote", file);
  CHECK_FAILS("key_refused", Client{file});
  CHECK(bus.admin().add_agent("remote", "writer", {.public_key = first}).file.empty());
  CHECK_FALSE(fs::exists(bus.directory().key_file("remote")));
  CHECK_FAILS("already_exists", bus.admin().add_agent("twin", "writer", {.public_key = first}));
  Client remote(file);
  remote.publish("news.a", "first");

  // The agent switches before the operator has enrolled its new key.
  const auto next_file = elsewhere.path() / "next.key";
  const auto next = make_key("remote", next_file);
  fs::rename(next_file, file);
  eventually([&] { return !succeeds([&] { remote.publish("news.b", "either key"); }); });
  bus.admin().rotate_key("remote", 0ms, {.public_key = next});
  eventually([&] { return succeeds([&] { remote.publish("news.a", "second"); }); });

  auto all = reader.subscribe("news.a", {.from = from_start});
  CHECK(heard(all) == Names{"first", "second"});
}

TEST_CASE_FIXTURE(Keys, "a subscriber that was locked out goes on where it was once it has a key") {
  const auto file = copy_of_key("reader");
  Client remote(file);
  auto news = remote.subscribe("news.a");
  writer.publish("news.a", "before");
  REQUIRE(take(news).payload == "before");

  const auto issued = bus.admin().rotate_key("reader", 0ms);
  publish_numbered(3);
  CHECK_FAILS("key_expired", take(news));
  fs::copy_file(issued.file, file, fs::copy_options::overwrite_existing);
  eventually([&] { return succeeds([&] { remote.subscribe("news.b"); }); });
  CHECK(heard(news) == numbered(3));
}

TEST_CASE_FIXTURE(Keys, "removal ends an agent's keys and keeps what it said") {
  auto leaver = bus.connect("leaver", "writer");
  const auto old_key = copy_of_key("leaver");
  leaver.publish("news.a", "goodbye");
  bus.admin().remove_agent("leaver");
  const auto error = error_of([&] { leaver.publish("news.a", "still here"); });
  CHECK(error.code() == "key_expired");
  CHECK(error.denial().reason.find("removed") != std::string::npos);
  CHECK_FAILS("unknown_agent", bus.admin().rotate_key("leaver", 0ms));

  bus.add("leaver", "reader");
  CHECK_FAILS("key_refused", Client{old_key});
  CHECK(history() == Names{"goodbye"});
}

TEST_CASE_FIXTURE(Keys, "only the operator's signature enrols a key") {
  const auto key = identity::SecretKey::generate();
  const auto broker = identity::load_key_file(bus.directory().key_file("broker"));
  const auto certificate =
      identity::Certificate::issue(broker.bus.id, broker.key, "mole", key.public_key(), identity::never);
  const nlohmann::json order{{"name", "mole"},
                             {"role", "writer"},
                             {"public_key", key.public_key().hex()},
                             {"expires_ms", 0},
                             {"signature", identity::to_hex(certificate.signature)}};
  CHECK_FAILS("bad_signature", bus.ask("agent.add", order));
  CHECK_FAILS("operator_only", writer.control("agent.add", order.dump()));
  CHECK_FAILS("operator_only", writer.control("key.revoke", R"({"name":"reader"})"));
  const auto refusal = error_of([&] { Client{bus.directory().key_file("broker")}; });
  CHECK(refusal.code() == "key_refused");
  CHECK(refusal.denial().remedy.find("rotate") == std::string::npos);
}
