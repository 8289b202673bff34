#include <algorithm>
#include <map>

#include "cli/shell.hpp"
#include "keys/fleet.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE_FIXTURE(Fleet, "each grant opens its own verbs and no others") {
  const std::map<std::string, Names> verbs{
      {"trace", {"trace", "evidence", "checkpoint", "audit.list", "audit.summary"}},
      {"recall", {"recall", "recall.lift", "recall.recover", "agent.clear", "store.clear"}},
      {"quarantine", {"agent.quarantine", "agent.release", "agent.pardon", "alerts.acknowledge"}},
      {"keys",
       {"agent.add", "agent.remove", "key.rotate", "key.revoke", "fleet.rotate", "token.add",
        "token.revoke"}},
      {"policy", {"policy.reload", "policy.replay", "tool.pin", "tool.unpin", "dead_letters.retry"}},
      {"root",
       {"operator.add", "operator.remove", "bus.succeed", "key.reissue", "erase", "snapshot", "resume",
        "made.up"}},
  };
  for (const auto grant : identity::grant_names) {
    const std::string name(grant);
    Client named(bus.admin().add_operator(name, identity::parse_grants({name})).file);
    named.control("status");
    CHECK_FAILS("no_role", named.publish("news.a", "x"));
    for (const auto& group : verbs) {
      for (const auto& verb : group.second) {
        std::string code;
        try {
          named.control(verb);
        } catch (const Error& error) {
          code = error.code();
        }
        INFO(name, " asks ", verb);
        CHECK((code == "operator_only") == (group.first != name));
      }
    }
  }
  CHECK_FAILS("operator_only", writer.control("status"));
}

TEST_CASE_FIXTURE(Fleet, "no grant reaches another operator, and removal can take what one issued") {
  const auto other = bus.admin().add_operator("other", identity::grant::policy);
  admin::Operator named({elsewhere.path()}, admin::Operator::Needs::data,
                        bus.admin().add_operator("named", identity::grant::any).file);
  CHECK_FAILS("unknown_agent", named.rotate_key("other", 0ms));
  CHECK_FAILS("already_exists", named.add_agent("other", "writer"));
  for (const auto* verb : {"key.revoke", "agent.remove", "agent.quarantine"})
    CHECK_FAILS("unknown_agent", named.ask(verb, {{"name", "other"}}));
  CHECK_FAILS("not_found", named.ask("key.revoke", {{"name", "writer"}, {"key", to_string(other.id)}}));
  CHECK_FAILS("not_found", named.ask("token.revoke", {{"id", to_string(other.id)}}));
  CHECK_FAILS("invalid_input", named.ask("recall", {{"key", to_string(other.id)}}));
  CHECK_FAILS("already_exists",
              bus.admin().add_operator("writer", identity::grant::any,
                                       {.public_key = identity::SecretKey::generate().public_key()}));

  const auto text = identity::write_token(named.add_token({.role = "writer", .count = 2}));
  enrol(text, away("deep"));
  renew(away("deep"));
  bus.admin().remove_operator("named", false);
  CHECK_FAILS("key_revoked", named.ask("status"));
  CHECK_FAILS("key_refused", enrol(text, away("more")));
  Client(away("deep")).publish("news.a", "four certificates");
  CHECK(history() == Names{"four certificates"});
  bus.admin().remove_operator("named", true);
  CHECK_FAILS("key_refused", Client{away("deep")});
  check_log(card());
}

TEST_CASE("on call from another host, with no root key") {
  Shell shell(news_policy);
  shell.serve({"writer"});
  const TempDir host;
  const auto key = (host.path() / "oncall.key").string();
  const auto card = (shell.path() / "keys/bus.pub").string();
  const std::string half =
      shell.object({"key", "new", "oncall", "--bus", card, "--out", key}).at("public_key");
  check_says(shell.run({"operator", "add", "oncall", "--grant", "root"}, 2).err, "Choose from trace, recall");
  shell.run({"operator", "add", "oncall", "--grant", "trace", "--grant", "quarantine", "--public", half});
  check_fields(shell.object({"operator", "list"}),
               R"({"name": "oncall", "grants": ["trace", "quarantine"], "state": "valid"})");
  const auto id = shell.id({"pub", "news.a", "odd", "--as", "writer"});

  const auto there = [&](Names words) {
    words.insert(words.begin(), sealbus_program);
    words.insert(words.end(), {"--as", key});
    return run(words, {.environment = {"SEALBUS_DIR="}, .directory = host.path()});
  };
  CHECK(there({"agent", "quarantine", "writer"}).status == 0);
  check_says(there({"key", "revoke", "writer"}).err, "needs the grant keys");
  CHECK(there({"trace", id, "--bundle", "odd.jsonl"}).status == 0);
  check_says(there({"audit", "verify", "--bundle", "odd.jsonl", "--card", card}).out, "the operator oncall");
  const auto trail = there({"audit", "list", "--agent", "writer"}).out;
  const auto lines = lines_of(trail);
  INFO(trail);
  CHECK(std::ranges::any_of(lines, [](const std::string& line) {
    return line.find("oncall") != std::string::npos && line.find("agent.quarantine") != std::string::npos;
  }));
}

TEST_CASE("tokens and rotations from the command line") {
  Shell shell(news_policy);
  const auto file = (shell.path() / "scout.key").string();
  shell.run({"key", "rotate", "broker"});
  shell.run({"key", "retire", "broker"});
  const auto token = shell.run({"token", "new", "--role", "writer", "--count", "2", "--renew", "1h"}).out;
  shell.serve({"reader"});
  check_says(shell.run({"enrol", file}, 2).err, "SEALBUS_TOKEN");
  const auto misplaced = shell.run({"enrol", file, "--token-file", token}, 2).err;
  CHECK(misplaced.find(token.substr(20, 40)) == std::string::npos);
  const auto name = shell.run({"enrol", file}, 0, {.environment = {"SEALBUS_TOKEN=" + token}}).out;
  CHECK(shell.run({"enrol", file, "--token-file", "-"}, 0, {.input = token}).out == name);
  check_fields(shell.object({"token", "list"}),
               R"({"role": "writer", "used": 1, "count": 2, "renew": "1h"})");

  shell.run({"key", "rotate"}, 2);
  shell.run({"key", "rotate", "--all", "--ttl", "1h"}, 2);
  CHECK(shell.object({"key", "rotate", "--all"}).at("behind").size() == 2);
  CHECK(shell.object({"key", "rotate", "--all", "--files"}).at("behind").size() == 1);
  shell.run({"key", "rotate", "operator"});
  shell.run({"key", "retire", "operator"});
  shell.run({"key", "update", file, "--bus", (shell.path() / "keys/bus.pub").string()});
  shell.run({"pub", "news.a", "hello", "--as", file});
  check_says(shell.run({"key", "status"}).out, "Nobody is on an old key.");
  CHECK(shell.object({"sub", "news.a", "--from", "start", "--count", "1", "--as", "reader"}).at("payload") ==
        "hello");
  shell.run({"audit", "verify"});
}
