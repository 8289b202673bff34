#include <set>

#include "base/text.hpp"
#include "cli/shell.hpp"
#include "log/depot.hpp"
#include "store/database.hpp"

using namespace sealbus;
using namespace sealbus::test;
namespace fs = std::filesystem;

namespace {

/// The bus that tests/formats/make had Sealbus 0.1.0 write.
struct FormatOne {
  FormatOne() {
    for (const auto& file : fs::directory_iterator(shell.path())) fs::remove_all(file);
    fs::copy(SEALBUS_SOURCE_DIR "/tests/formats/1", shell.path(), fs::copy_options::recursive);
    for (const auto& key : fs::directory_iterator(shell.path() / "keys")) {
      fs::permissions(key, fs::perms::owner_read | fs::perms::owner_write);
    }
  }

  Shell shell;
  fs::path database = shell.path() / "data/db";
};

}  // namespace

TEST_CASE_FIXTURE(FormatOne, "data of format 1 opens whole") {
  check_says(shell.run({"audit", "verify"}, 1).err, "audit checkpoint");
  SUBCASE("at the first attempt") {}
  SUBCASE("after a migration that was cut short") {
    store::Database opened(database);
    const auto transaction = opened.writer();
    const auto key = identity::load_key_file(shell.path() / "keys/broker.key");
    int entries = 0;
    CHECK_THROWS(state::State(*transaction).chain.backfill(key.bus.id, key.key, wall_clock(), [&] {
      transaction->commit();
      if (++entries == 310) throw std::runtime_error("the power fails");
    }));
    CHECK(opened.format() == 1);
  }
  const auto broker = shell.start({"serve"}, "Listening on");
  CHECK(shell.read("data/db/FORMAT") == "2\n");
  check_fields(shell.object({"audit", "verify"}), R"({"verified": true, "first_entry": "1000"})");

  CHECK(payloads(shell.objects({"sub", "news.>", "--as", "reader", "--group", "desk", "--count", "5"})) ==
        Names{"1", "2", "3", std::string(40'000, 'x'), "last"});
  const auto keys = shell.objects({"key", "list", "writer"});
  REQUIRE(keys.size() == 2);
  CHECK(keys[0]["state"] == "expired");
  CHECK(keys[1]["state"] == "valid");

  const auto session = lines_of(shell.read("session")).at(0);
  check_fields(
      shell.object(
          {"call", "fetch", R"({"url":"https://example.com/"})", "--as", "writer", "--session", session}, 3),
      R"({"code": "out_of_scope"})");
  // No executor runs, so only the first result can answer this.
  check_fields(shell.object({"call", "fetch", R"({"url":"https://example.com/page"})", "--as", "writer",
                             "--idempotency-key", "once"}),
               R"({"source": "https://example.com/page"})");

  const auto saving = shell.start({"exec", "save", "--as", "worker", "--", "cat"}, "Serving");
  check_fields(shell.object({"call", "save", R"({"path":"/shared/notes/old-secret"})", "--as", "clean"}),
               R"({"taint": ["external"]})");
  const auto paying = shell.start({"exec", "pay", "--as", "worker", "--", "cat"}, "Serving");
  const auto held = shell.id({"approvals", "list", "--as", "reviewer"});
  shell.run({"approvals", "approve", held, "--as", "reviewer"});
  CHECK(shell.run({"call", "pay", R"({"amount":5})", "--as", "writer"}).out == R"({"amount":5})");
  shell.run({"audit", "verify"});
}

TEST_CASE("a newer format is refused before anything changes") {
  Shell shell(depot_policy);
  shell.serve({"writer"});
  shell.stop_broker();
  shell.write("data/db/FORMAT", "3\n");
  const auto before = files_in(shell.path());
  for (const auto& words : {Names{"serve"}, Names{"agent", "list"}, Names{"audit", "verify"}}) {
    check_says(shell.run(words, 1).err, "has data format 3");
  }
  CHECK(files_in(shell.path()) == before);
}

TEST_CASE("no two views share the first byte of their keys") {
  std::set<char> taken;
  for (const auto& line : lines_of(read_file(SEALBUS_SOURCE_DIR "/src/state/keys.hpp", SIZE_MAX))) {
    const auto value = line.find(" = '");
    if (value != std::string::npos && line.substr(value + 5, 2) == "',") {
      CHECK_MESSAGE(taken.insert(line[value + 4]).second, line);
    }
  }
  CHECK(taken.size() > 20);
}
