#include "cli/shell.hpp"
#include "log/depot.hpp"

using namespace sealbus;
using namespace sealbus::test;
using state::Family;
using state::key_of;
using state::View;

namespace {

struct History : Depot {
  History() {
    auto news = reader.subscribe("news.>");
    page = writer.publish("news.page", "the first words", {.source = "https://example.com/a"}).id;
    take(news);
    large = writer.publish("news.large", std::string(50'000, 'x')).id;
    const auto saving = serve("save");
    const auto fetching = serve("fetch");
    writer.call("save", R"({"path":"/shared/notes/a"})");
    result = writer.call("fetch", R"({"url":"https://example.com/quoted"})").id;
    bus.add("clean");
    bus.ask("key.revoke", {{"name", "clean"}});
    last = writer.publish("news.page", "the last words").id;
  }

  Id page;
  Id large;
  Id result;
  Id last;
};

}  // namespace

TEST_CASE_FIXTURE(History, "a log verifies while it is served, after a restart, and when stopped") {
  fill(300);
  const auto saved = checkpoint();
  std::jthread traffic([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) writer.publish("news.more", std::string(40'000, 'y'));
  });
  for (int round = 0; round < 3; ++round) CHECK(problems(saved) == "");
  traffic = {};
  bus.restart();
  fill(1);
  bus.stop();

  const auto before = files_in(bus.directory().root);
  const auto found = verify(saved);
  CHECK(found.problems.empty());
  CHECK(found.messages > 350);
  CHECK(found.payloads == found.messages);
  CHECK(found.certificates == 5);
  CHECK(found.last_checkpoint.value().entry == found.last_entry);
  CHECK(files_in(bus.directory().root) == before);
}

TEST_CASE_FIXTURE(History, "an edit to the log is found without a saved checkpoint") {
  std::string expected;
  tamper([&](state::Storage& storage, state::State& /*state*/) {
    const auto edit = [&](Family family, Id id, const char* text, const char* other, const char* problem) {
      replace_in(storage, family, id, text, other);
      expected = problem;
    };
    SUBCASE("a payload") { edit(Family::bodies, page, "first", "worst", "is not what writer signed"); }
    SUBCASE("a large payload") { edit(Family::bodies, large, "xxxx", "yyyy", "is not what writer signed"); }
    SUBCASE("a header") { edit(Family::log, page, "news.page", "news.cage", "is not what writer signed"); }
    SUBCASE("a sender") { edit(Family::log, page, "writer", "reader", "is not certified for reader"); }
    SUBCASE("a ruling") { edit(Family::log, page, "external", "internal", "The chain is broken"); }
    SUBCASE("a recorded source") { edit(Family::log, result, "quoted", "forged", "The chain is broken"); }
    SUBCASE("a policy") {
      edit(Family::log, Id{2000}, "approval = true", "approval =false", "The chain is broken");
    }
    SUBCASE("a lost payload") {
      storage.erase(Family::bodies, key_of(page));
      expected = "is missing";
    }
    SUBCASE("a lost entry") {
      storage.erase(Family::log, key_of(page));
      expected = "retention did not trim it";
    }
    SUBCASE("garbage") {
      storage.put(Family::log, key_of(page), std::string(200, '\x7f'));
      expected = "not a well-formed entry";
    }
  });
  check_says(problems(), expected);
}

TEST_CASE_FIXTURE(History,
                  "removing the checkpoints does not hide an edit, even once the broker signs again") {
  fill(1100);
  tamper([&](state::Storage& storage, state::State& /*state*/) {
    replace_in(storage, Family::log, page, "external", "internal");
    state::erase_range(storage, key_of(View::checkpoints), state::end_of(key_of(View::checkpoints)));
  });
  bus.start();
  check_says(problems(), "have been removed");
}

TEST_CASE_FIXTURE(History, "only a saved checkpoint catches whoever has the broker's key") {
  const auto saved = checkpoint();
  std::string expected;
  tamper([&](state::Storage& storage, state::State& state) {
    SUBCASE("rewriting") {
      replace_in(storage, Family::log, result, "quoted", "forged");
      expected = "history has been rewritten";
    }
    SUBCASE("shortening") {
      for (Id id = last; id < state.log.next(); id = state::entry_after(id))
        storage.erase(Family::log, key_of(id));
      expected = "has been shortened";
    }
    sign_again(storage, broker_key());
  });
  CHECK(problems() == "");
  check_says(problems(saved), expected);
}

TEST_CASE_FIXTURE(History, "a checkpoint that the broker did not sign proves nothing") {
  auto saved = checkpoint();
  saved.front().time += 1ms;
  check_says(problems(saved), "is not the broker's");
}

TEST_CASE_FIXTURE(History, "views that give more than the log are found") {
  std::string expected;
  tamper([&](state::Storage& /*storage*/, state::State& state) {
    auto& views = state.views;
    SUBCASE("exposure") {
      views.agents.edit("reader").exposure.clear();
      expected = "reader was exposed to external";
    }
    SUBCASE("a store's taint") {
      views.stores.erase("files", "/shared/notes/a");
      expected = "files at /shared/notes/a was exposed to external";
    }
    SUBCASE("a role") {
      views.agents.edit("reader").role = "writer";
      expected = "give reader the role \"writer\"";
    }
    SUBCASE("a revocation") {
      views.keys.edit(views.agents.find("clean")->keys.front()).revoked = false;
      expected = "was revoked or retired";
    }
    SUBCASE("a certificate") {
      views.keys.edit(views.agents.find("clean")->keys.front()).certificate->name = "writer";
      expected = "did not certify";
    }
    SUBCASE("a command that ran") {
      views.calls.edit(state.log.at(result).header().answered()).dispatches = 0;
      expected = "was dispatched";
    }
  });
  check_says(problems(), expected);
}

TEST_CASE_FIXTURE(History, "a malformed row is reported, not trusted") {
  tamper([&](state::Storage& storage, state::State& /*state*/) {
    storage.put(Family::views, key_of(View::agents, "reader"), "\xff\xff\xff\x7f garbage");
  });
  CHECK_FAILS("not_verified", verify());
}

TEST_CASE("a copy with no secret key verifies against saved checkpoints") {
  Shell shell(depot_policy);
  shell.serve({"writer"});
  shell.run({"pub", "news.a", "hello", "--as", "writer"});
  const auto first = shell.run({"audit", "checkpoint"}).out;
  auto second = shell.run({"audit", "checkpoint"}).out;
  shell.write("saved", "\xef\xbb\xbf" + first + second.insert(second.size() - 1, "\r"));
  shell.stop_broker();
  for (const auto* name : {"broker", "operator", "writer"}) {
    std::filesystem::remove(shell.path() / "keys" / (std::string(name) + ".key"));
  }
  check_fields(shell.object({"audit", "verify", "--checkpoint", "saved"}),
               R"({"verified": true, "messages": 4, "saved_checkpoints": 2})");

  const Shell other;
  const std::string card = other.path() / "keys/bus.pub";
  check_says(shell.run({"audit", "verify", "--card", card}, 1).out, "NOT VERIFIED");
  check_says(shell.run({"audit", "verify", "--card", card, "--checkpoint", "saved"}, 2).err, "another bus");
  check_says(shell.run({"audit", "verify", "--checkpoint", "sealbus.toml"}, 2).err, "is not a checkpoint");
}
