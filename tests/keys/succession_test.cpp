#include <atomic>
#include <sstream>
#include <thread>

#include "audit/verify/bundle.hpp"
#include "identity/key_editor.hpp"
#include "keys/fleet.hpp"
#include "support/process.hpp"

using namespace sealbus;
using namespace sealbus::test;
using identity::Succession;

namespace {

struct Successions : Fleet {
  std::string bundle_of(Id message) {
    auto& root = bus.admin();
    std::string text;
    audit::write_bundle(
        root.ask("trace", {{"id", to_string(message)}}), true, root.key(), wall_clock(),
        [&](const json& arguments) { return root.ask("evidence", arguments); },
        [&](std::string_view line) { text += line; });
    return text;
  }

  static std::size_t proven(const std::string& bundle, const identity::BusCard& with) {
    std::istringstream lines(bundle);
    return audit::verify_bundle(lines, with).messages;
  }

  identity::BusCard first_card = card();
};

}  // namespace

TEST_CASE_FIXTURE(Successions, "the operator's key rotates and retires, and nobody enrols again") {
  const auto offline = remote("offline", "reader");
  const auto text = token({.count = 2});
  enrol(text, away("enrolled"));
  renew(away("enrolled"));
  const Id early = Client(away("enrolled")).publish("news.a", "early").id;
  const auto early_bundle = bundle_of(early);
  const auto old_root = copy(bus.directory().key_file("operator"), "old-root");

  admin::rotate_operator_key(bus.admin());
  CHECK_FAILS("key_refused", Client{old_root});
  CHECK(proven(early_bundle, card()) == 1);
  Client(remote("newcomer")).publish("news.a", "new");
  CHECK(history() == Names{"early", "new"});

  CHECK(admin::retire_operator_keys(bus.admin()).certified == 5);
  CHECK_FAILS("not_found", admin::retire_operator_keys(bus.admin()));
  bus.restart();
  enrol(text, away("later"));
  Client(away("later")).publish("news.b", "late");
  Client returned(offline);
  auto all = returned.subscribe("news.>", {.from = from_start});
  for (const auto* payload : {"early", "new", "last", "late"}) CHECK(take(all).payload == payload);

  const auto pinned = identity::load_key_file(offline).bus;
  const auto forged =
      identity::Certificate::issue(pinned.id, identity::load_key_file(old_root).key, "writer",
                                   identity::SecretKey::generate().public_key(), identity::never);
  CHECK(forged.is_from(first_card));
  CHECK_FALSE(forged.is_from(pinned));
  for (const auto& with : {first_card, card()}) {
    check_log(with);
    CHECK(proven(bundle_of(early), with) == 1);
  }
  CHECK_FAILS("not_verified", proven(early_bundle, card()));
}

TEST_CASE_FIXTURE(Successions,
                  "a thief of the operator's key cannot appoint a successor, and loses what it added") {
  eventually([&, start = wall_clock()] { return wall_clock() > start; });
  const Time leaked = wall_clock();
  admin::Operator thief({elsewhere.path()}, admin::Operator::Needs::data,
                        copy(bus.directory().key_file("operator"), "stolen"));
  const auto mole = thief.add_agent("mole", "writer", {.renew = 1h}).file;
  renew(mole);
  Client(mole).publish("news.a", "planted");
  const auto accomplice = thief.add_operator("accomplice", identity::grant::any).file;
  const auto own = identity::SecretKey::generate();
  CHECK_FAILS("no_bus", admin::rotate_operator_key(thief));
  CHECK_FAILS(
      "bad_signature",
      thief.ask(
          "bus.succeed",
          {{"succession",
            card().sign(Succession::Kind::operator_key, own.public_key(), thief.key().key, own).hex()}}));

  admin::rotate_operator_key(bus.admin());
  CHECK(admin::retire_operator_keys(bus.admin(), leaked).revoked == Names{"accomplice", "mole"});
  CHECK_FAILS("key_expired", thief.ask("status"));
  CHECK_FAILS("key_refused", Client{mole});
  CHECK_FAILS("key_refused", Client{accomplice});
  CHECK(history().empty());
  check_log(card());
}

TEST_CASE_FIXTURE(Successions, "a thief's named operator cannot add keys faster than they are revoked") {
  eventually([&, start = wall_clock()] { return wall_clock() > start; });
  const Time leaked = wall_clock();
  admin::Operator accomplice(
      {elsewhere.path()}, admin::Operator::Needs::data,
      copy(bus.admin().add_operator("accomplice", identity::grant::keys).file, "stolen"));
  admin::rotate_operator_key(bus.admin());
  std::atomic<int> added = 0;
  std::jthread adding([&](const std::stop_token& stop) {
    try {
      for (; !stop.stop_requested(); ++added) {
        accomplice.add_agent("mole" + std::to_string(added.load()), "writer",
                             {.public_key = identity::SecretKey::generate().public_key()});
      }
    } catch (const Error&) {
      // It has been revoked.
    }
  });
  eventually([&] { return added >= 3; });
  admin::retire_operator_keys(bus.admin(), leaked);
  adding.request_stop();
  adding.join();
  for (int mole = 0; mole < added; ++mole) CHECK(state_of("mole" + std::to_string(mole)) == "revoked");
}

TEST_CASE_FIXTURE(Successions, "the broker's key rotates under running and offline clients") {
  const auto offline = remote("offline");
  const auto stranded = remote("stranded");
  const auto old_broker = copy(bus.directory().key_file("broker"), "old-broker");
  Client running(remote("running"));
  Client caller(remote("caller", "caller"));
  // The broker signs the notice that a command's deadline has passed.
  const auto unanswered = [&] {
    const Id command = error_of([&] { caller.call("idle", "{}", {.timeout = 500ms}); }).id();
    CHECK_FAILS("deadline_passed", caller.collect(command));
    return command;
  };
  const Id early = unanswered();
  auto news = reader.subscribe("news.a");

  admin::rotate_broker_key(bus.admin());
  const auto key = to_string(admin::rotate_broker_key(bus.admin()));
  eventually([&] { return bus.ask("key.status").at("signing_key") == key; });
  CHECK(bus.ask("checkpoint").at("key") == key);
  unanswered();
  bus.restart();
  Client(offline).publish("news.a", "0");
  eventually([&] { return behind() == Names{"stranded: broker's key"}; });
  CHECK_FAILS("still_needed", admin::retire_broker_keys(bus.admin()));

  admin::retire_broker_keys(bus.admin(), true);
  CHECK_FALSE(identity::load_key_file(bus.directory().key_file("broker")).former);
  running.publish("news.a", "1");
  Client(offline).publish("news.a", "2");
  CHECK_FAILS("no_broker", Client(stranded, {.patience = 100ms}));
  CHECK(identity::KeyEditor::open(stranded).pin(card()));
  Client(stranded).publish("news.a", "3");
  CHECK(heard(news) == numbered(4));

  CHECK_FAILS("deadline_passed", caller.collect(early));
  for (const auto& with : {first_card, card()}) check_log(with);

  bus.stop();
  fs::rename(old_broker, bus.directory().key_file("broker"));
  CHECK_FAILS("invalid_key_file", bus.start());
}

TEST_CASE_FIXTURE(Successions, "a restore keeps the keys that changed after the backup") {
  const auto text = token({.count = 2});
  const auto backup = elsewhere.path() / "backup";
  const auto command = [&](const char* verb) {
    const auto done = run({sealbus_program, verb, backup.string(), "--dir", bus.directory().root.string()});
    REQUIRE_MESSAGE(done.status == 0, done.err);
  };
  command("backup");
  enrol(text, away("late"));
  renew(away("late"));
  admin::rotate_operator_key(bus.admin());
  admin::retire_operator_keys(bus.admin());
  admin::rotate_broker_key(bus.admin());
  admin::retire_broker_keys(bus.admin(), true);
  identity::KeyEditor::open(away("late")).pin(card());
  bus.stop();
  command("restore");
  bus.start();

  Client restored(bus.add("reader"));
  auto news = restored.subscribe("news.a");
  Client(away("late")).publish("news.a", "still known");
  CHECK(take(news).payload == "still known");
  CHECK(admin::Operator(bus.directory()).ask("token.list").at("tokens").at(0).at("used") == 1);
}

TEST_CASE("a card takes a succession only in its place, and from both keys") {
  const auto root = identity::SecretKey::generate();
  const auto broker = identity::SecretKey::generate();
  const auto next = identity::SecretKey::generate();
  identity::BusCard card{.broker_key = broker.public_key(), .operator_key = root.public_key()};
  const auto by = [&](const auto& one, const auto& other) {
    return card.sign(Succession::Kind::operator_key, next.public_key(), one, other);
  };
  CHECK_FALSE(card.append(by(root, root)));
  CHECK_FALSE(card.append(by(broker, broker)));
  const auto first = by(root, broker);
  auto fork = card;
  CHECK(card.append(Succession::parse(first.hex()).value()));
  CHECK_FALSE(card.append(first));
  CHECK_FALSE(card.append(by(root, broker)));

  for (int index = 0; index < 2; ++index)
    REQUIRE(fork.append(fork.sign(Succession::Kind::broker_key, broker.public_key(), root, broker)));
  CHECK_FALSE(card.learn(fork.successions));
}
