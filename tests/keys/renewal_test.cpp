#include <map>
#include <set>

#include "identity/key_editor.hpp"
#include "keys/fleet.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

/// Asks for the renewal that the SDK would, and returns the key file that it would write.
identity::KeyFile renew_by_hand(Client& client, identity::KeyFile file) {
  file.former = file.former.value_or(file.key);
  file.key = identity::SecretKey::generate();
  identity::Certificate certificate{
      .name = file.name, .key = file.key.public_key(), .kind = identity::Certificate::Kind::renewal};
  certificate.sign(file.bus.id, *file.former);
  client.control("key.renew", json{{"public_key", certificate.key.hex()},
                                   {"signature", identity::to_hex(certificate.signature)}}
                                  .dump());
  return file;
}

}  // namespace

TEST_CASE_FIXTURE(Fleet, "a short-lived key renews itself under load, for two clients that share its file") {
  const auto file = remote("brief", "writer", 1s);
  fs::permissions(file, fs::perms{0640});
  fs::create_symlink(file, away("link"));
  auto news = reader.subscribe("news.a");
  Client first(file);
  Client second(away("link"));
  std::set<std::string> keys;
  int sent = 0;
  for (; keys.size() < 4; ++sent) {
    (sent % 2 == 0 ? first : second).publish("news.a", std::to_string(sent));
    keys.insert(key_in(file));
  }
  CHECK(heard(news) == numbered(sent));
  CHECK(fs::is_symlink(away("link")));
  CHECK(fs::status(file).permissions() == fs::perms{0640});
  check_log(card());
}

TEST_CASE_FIXTURE(Fleet, "a key that lapsed while its agent was away can renew, and do nothing else") {
  const auto file = remote("sleeper", "writer", 1s);
  eventually([&] { return state_of("sleeper") == "lapsed"; });
  CHECK(RawClient(file).hello() == "key_lapsed");
  const auto left_behind = copy(file, "left");

  SUBCASE("unless its file is read-only") {
    fs::permissions(file, fs::perms{0400});
    const auto error = error_of([&] { Client{file}; });
    CHECK(error.code() == "key_expired");
    CHECK(error.denial().reason.find("read-only") != std::string::npos);
    fs::permissions(file, fs::perms{0600});
  }
  SUBCASE("as it is") {}
  Client(file).publish("news.a", "awake");
  CHECK(history() == Names{"awake"});
  CHECK_FAILS("key_refused", Client{left_behind});
  check_log(card());
}

TEST_CASE_FIXTURE(Fleet, "a client outlasts an outage that is longer than its key's life") {
  Client agent(remote("brief", "writer", 1s));
  bus.stop();
  const auto pending = agent.publish_async("news.a", "kept");
  std::this_thread::sleep_until(std::chrono::steady_clock::now() + 1100ms);
  bus.start();
  pending.get();
  CHECK(history() == Names{"kept"});
}

TEST_CASE_FIXTURE(Fleet, "a renewal whose answer was lost is finished by the next client") {
  const auto file = remote("brief", "writer", 1h);
  Client client(file);
  const auto next = renew_by_hand(client, identity::load_key_file(file));
  CHECK_FAILS("not_renewable", renew_by_hand(client, identity::load_key_file(file)));
  identity::KeyEditor::open(file).stage(next);
  Client(file).publish("news.a", "recovered");
  CHECK(key_in(file) == to_string(next.key.id()));
  CHECK_FALSE(identity::KeyEditor::has_staged(file));
  CHECK_FAILS("not_renewable", renew_by_hand(writer, identity::load_key_file(bus.add("writer"))));
}

TEST_CASE_FIXTURE(Fleet, "renewals leave chains and lists short, and cannot outrun a revocation") {
  const auto file = remote("victim", "writer", 1h);
  renew(file);
  Client(file).publish("news.a", "honest");
  renew(file);
  const auto stolen = key_in(file);
  for (int round = 0; round < 12; ++round) {
    renew(file);
    if (round % 10 == 0) Client(file).publish("news.a", "thief");
  }
  const auto keys = bus.ask("key.list", {{"name", "victim"}}).at("keys");
  CHECK(keys.size() == 1 + limits::listed_renewals);
  CHECK(keys.back().at("issuer") == keys.front().at("id"));

  Client thief(file);
  Names left{"honest"};
  SUBCASE("of the stolen key") { bus.ask("key.revoke", {{"name", "victim"}, {"key", stolen}}); }
  SUBCASE("by a recall") { bus.ask("recall", {{"key", stolen}}); }
  SUBCASE("of all keys") {
    bus.ask("key.revoke", {{"name", "victim"}});
    left.clear();
  }
  CHECK_FAILS("key_revoked", thief.publish("news.a", "more"));
  CHECK_FAILS("key_refused", Client{file});
  CHECK(history() == left);
  check_log(card());
}

TEST_CASE_FIXTURE(Fleet, "a key that the operator has replaced cannot renew during its grace") {
  const auto file = remote("victim", "writer", 1h);
  Client thief(file);
  bus.admin().rotate_key("victim", 5min);
  CHECK_FAILS("not_renewable", renew_by_hand(thief, identity::load_key_file(file)));
  CHECK(bus.ask("key.list", {{"name", "victim"}}).at("keys").back().at("renew") == "1h");
}

TEST_CASE_FIXTURE(Fleet, "rotating a role reaches other hosts, and waits for those that are away") {
  const auto offline = remote("offline");
  const auto mounted = remote("mounted");
  fs::permissions(mounted, fs::perms{0440});
  Client fixed(mounted);
  Client online(remote("online"));
  const auto old_key = key_in(away("online"));
  const auto other_role = key_in(bus.add("reader"));
  online.publish("news.a", "before");

  bus.admin().rotate_fleet("writer", 5min);
  eventually([&] { return behind() == Names{"mounted: new key", "offline: new key"}; });
  CHECK(key_in(away("online")) != old_key);
  CHECK(key_in(bus.add("reader")) == other_role);
  fixed.publish("news.a", "unchanged");

  bus.restart();
  Client(offline).publish("news.a", "back");
  eventually([&] { return behind() == Names{"mounted: new key"}; });
  CHECK(history() == Names{"before", "unchanged", "back"});
  CHECK_FAILS("unknown_role", bus.admin().rotate_fleet("nobody", 5min));
}

TEST_CASE_FIXTURE(Fleet, "rotating 700 busy agents loses nothing") {
  constexpr std::size_t count = 700;
  const auto text = token({.count = count});
  std::vector<Client> agents;
  Names first_keys;
  agents.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    const auto file = away(std::to_string(index));
    enrol(text, file);
    agents.emplace_back(file);
    first_keys.push_back(key_in(file));
  }
  auto news = reader.subscribe("news.a");
  std::map<std::string, int> received;
  int rounds = 0;
  const auto round = [&] {
    for (auto& agent : agents) agent.publish_async("news.a", std::to_string(rounds));
    ++rounds;
    for (std::size_t index = 0; index < count; ++index) {
      const auto message = take(news);
      REQUIRE(message.payload == std::to_string(received[message.sender]++));
    }
  };
  round();
  bus.admin().rotate_fleet("", 5min);
  eventually(
      [&] {
        round();
        return behind().empty();
      },
      5min);
  round();

  for (std::size_t index = 0; index < count; ++index) {
    agents[index].flush();
    CHECK(received[agents[index].name()] == rounds);
    CHECK(key_in(away(std::to_string(index))) != first_keys[index]);
  }
  CHECK(heard(news).empty());
}
