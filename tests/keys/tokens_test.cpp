#include "keys/fleet.hpp"

using namespace sealbus;
using namespace sealbus::test;
using identity::Certificate;
using identity::SecretKey;

namespace {

struct Tokens : Fleet {
  json listed() { return bus.ask("token.list").at("tokens").at(0); }

  /// The token as a key file, to use it as the SDK never would.
  fs::path as_key_file(const std::string& text) {
    identity::save_key_file(away("token"), identity::read_token(text));
    return away("token");
  }
};

std::string enrolment(const Certificate& certificate) {
  return json{{"public_key", certificate.key.hex()}, {"signature", identity::to_hex(certificate.signature)}}
      .dump();
}

}  // namespace

TEST_CASE_FIXTURE(Tokens, "a token enrols its count of agents in its role, with no operator's key about") {
  const auto text = token({.prefix = "scout", .count = 2});
  fs::remove(bus.directory().key_file("operator"));
  const auto name = enrol(text, away("a"));
  CHECK(name == "scout." + key_in(away("a")));
  CHECK(enrol("\xef\xbb\xbf" + text.substr(0, 70) + "\r\n" + text.substr(70) + "\r\n", away("b")) != name);
  CHECK_FAILS("token_spent", enrol(text, away("c")));
  CHECK_FALSE(fs::exists(away("c")));
  CHECK(listed().at("state") == "spent");

  auto news = reader.subscribe("news.a");
  Client agent(away("a"));
  agent.publish("news.a", "enrolled");
  CHECK(take(news).sender == name);
  CHECK_FAILS("topic_not_granted", agent.subscribe("news.a"));
  check_log(card());
}

TEST_CASE_FIXTURE(Tokens, "enrolling again, wherever the first try stopped, uses one of the count") {
  const auto text = token();
  const auto held = identity::read_token(text);
  const auto key = SecretKey::generate();
  const auto name = identity::enrolled_name(held.name, key.id());
  identity::save_key_file(away("a"), {name, key, held.bus});
  SUBCASE("before the request") {}
  SUBCASE("before the answer") {
    Client errand(as_key_file(text));
    for (int round = 0; round < 2; ++round)
      errand.control("enrol",
                     enrolment(Certificate::issue(held.bus.id, held.key, name, key.public_key(), {})));
  }
  CHECK(enrol(text, away("a")) == name);
  bus.ask("token.revoke", {{"id", to_string(held.key.id())}});
  CHECK(enrol(text, away("a")) == name);
  CHECK(listed().at("used") == 1);
}

TEST_CASE_FIXTURE(Tokens, "a token ends with its time or its revocation, and its agents only if asked") {
  const auto brief = token({.prefix = "brief", .ttl = 1ms});
  eventually([&] { return listed().at("state") == "expired"; });
  CHECK_FAILS("key_expired", enrol(brief, away("late")));
  CHECK_FALSE(fs::exists(away("late")));

  const auto text = token({.count = 5});
  const auto id = to_string(identity::read_token(text).key.id());
  enrol(text, away("a"));
  renew(away("a"));
  bus.ask("token.revoke", {{"id", id}});
  CHECK_FAILS("key_refused", enrol(text, away("b")));
  Client(away("a")).publish("news.a", "still here");
  bus.ask("token.revoke", {{"id", id}, {"agents", true}});
  CHECK_FAILS("key_refused", Client(away("a")));
}

TEST_CASE_FIXTURE(Tokens, "a token's connection can do nothing else") {
  const auto text = token({.count = 5});
  const auto held = identity::read_token(text);
  const auto file = as_key_file(text);
  CHECK_FAILS("no_role", Client(file).publish("news.a", "x"));
  for (const auto* verb : {"status", "role", "key.renew", "token.add"})
    CHECK_FAILS("no_role", Client(file).control(verb));
  CHECK_FAILS("no_role", Client(file).control("enrol", json{{"padding", std::string(2000, 'x')}}.dump()));
  RawClient raw(file);
  raw.hello();
  wire::Builder builder;
  raw.send(builder, fb::CreateSubscribeDirect(builder, 1, "news.>"));
  CHECK(raw.outcome() == "no_role");

  const auto key = SecretKey::generate().public_key();
  CHECK_FAILS(
      "bad_signature",
      Client(file).control("enrol", enrolment(Certificate::issue(held.bus.id, held.key, "writer", key, {}))));
  CHECK_FAILS("invalid_input", writer.control("enrol"));
  CHECK_FAILS("already_exists", bus.admin().add_agent(held.name, "writer"));
}

TEST_CASE_FIXTURE(Tokens, "a token cannot bring back a removed agent, or use another's file") {
  const auto text = token({.count = 5});
  bus.ask("agent.remove", {{"name", enrol(text, away("a"))}});
  CHECK_FAILS("already_exists", enrol(text, away("a")));
  CHECK_FAILS("already_exists", enrol(text, bus.add("writer")));
  for (const auto& bad : {std::string(), text.substr(0, 200), text.substr(1)})
    CHECK_FAILS("invalid_key_file", enrol(bad, away("b")));
  CHECK_FAILS("unknown_role", token({.role = "nobody"}));
  CHECK_FAILS("invalid_input", token({.prefix = std::string(48, 'p')}));
}

TEST_CASE("a receiver believes each issuer only within its bounds") {
  using Kind = Certificate::Kind;
  struct Holder {
    SecretKey key;
    std::shared_ptr<const Certificate> certificate;
  };
  const Holder root{SecretKey::generate()};
  const identity::BusCard card{.operator_key = root.key.public_key()};
  const auto issue = [&](const Holder& by, Kind kind, std::string name, identity::Grants grants = 0,
                         Time expires = {}) {
    const auto key = SecretKey::generate();
    if (name.empty()) name = identity::enrolled_name("scout.token", key.id());
    Certificate certificate{name, key.public_key(), expires, {}, kind, grants, by.certificate};
    certificate.sign(card.id, by.key);
    return Holder{key, std::make_shared<const Certificate>(certificate)};
  };
  const auto holds = [&](const Holder& holder) { return holder.certificate->is_from(card); };

  const auto keeper = issue(root, Kind::named_operator, "keeper", identity::grant::keys);
  const auto token = issue(keeper, Kind::token, "scout.token");
  const auto agent = issue(token, Kind::agent, "");
  const auto& name = agent.certificate->name;
  const auto renewal = issue(agent, Kind::renewal, name);
  CHECK(holds(renewal));

  CHECK_FALSE(holds(issue(token, Kind::agent, name)));
  CHECK_FALSE(holds(issue(token, Kind::agent, "writer")));
  CHECK_FALSE(holds(issue(token, Kind::token, "")));
  CHECK_FALSE(holds(issue(agent, Kind::renewal, "writer")));
  CHECK_FALSE(holds(issue(agent, Kind::agent, name)));
  CHECK_FALSE(holds(issue(renewal, Kind::renewal, name)));
  CHECK_FALSE(holds(issue(issue(root, Kind::agent, "temp", 0, Time(1h)), Kind::renewal, "temp")));
  CHECK_FALSE(holds(issue(keeper, Kind::named_operator, "deputy", identity::grant::keys)));
  CHECK_FALSE(holds(issue(keeper, Kind::agent, "operator")));
  CHECK_FALSE(holds(
      issue(issue(root, Kind::named_operator, "reader", identity::grant::trace), Kind::agent, "writer")));
  CHECK_FALSE(holds(issue({SecretKey::generate(), keeper.certificate}, Kind::agent, "writer")));

  auto widened = *keeper.certificate;
  widened.grants = identity::grant::any;
  CHECK_FALSE(widened.is_from(card));
}
