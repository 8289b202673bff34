#include <fstream>

#include "base/text.hpp"
#include "faults/office.hpp"
#include "recovery/files.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE_FIXTURE(Office, "a backup under traffic has a whole prefix of it") {
  const auto payload = [](std::size_t number) {
    return std::to_string(number) + std::string(number % 5 == 0 ? 40'000 : 0, '.');
  };
  std::atomic<std::size_t> sent = 0;
  std::jthread traffic([&, writer = bus.connect("writer")](const std::stop_token& stop) mutable {
    for (; !stop.stop_requested(); ++sent) writer.publish("news.a", payload(sent));
  });
  eventually([&] { return sent > 20; });
  const std::size_t before = sent;
  back_up();
  traffic = {};

  loses_data = true;
  restore();
  const auto kept = history();
  CHECK(kept.size() >= before);
  for (std::size_t number = 0; number < kept.size(); ++number) CHECK((kept[number] == payload(number)));
}

TEST_CASE_FIXTURE(Office, "a backup is a private copy with no secret") {
  SUBCASE("while serving") {}
  SUBCASE("while stopped") { bus.stop(); }
  back_up();
  CHECK(fs::status(copy).permissions() == fs::perms::owner_all);
  CHECK(recovery::files_in(copy / "keys") == std::vector<fs::path>{"bus.pub"});
  CHECK(broker::BusDirectory{copy}.read_policy() == bus.directory().read_policy());
  CHECK(fs::exists(copy / "data/db/WATERMARK"));
  for (const auto& file : recovery::files_in(copy)) {
    CHECK(fs::hard_link_count(copy / file) == 1);
    CHECK(fs::status(copy / file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  }
  CHECK(fs::is_empty(bus.directory().data() / "snapshots"));
  CHECK_FAILS("already_exists", back_up());

  fs::copy_file(bus.directory().key_file("broker"), copy / "keys/broker.key");
  CHECK_FAILS("bad_backup", broker::Broker{{copy}});
}

TEST_CASE_FIXTURE(Office, "damaged data makes no backup") {
  bus.connect("writer").publish("news.a", std::string(100'000, 'x'));
  std::fstream(database() / "bodies/1").seekp(50'000) << 'y';
  CHECK_FAILS("storage_failed", back_up());
  CHECK(fs::is_empty(copy));
}

TEST_CASE_FIXTURE(Office, "a restore that cannot be trusted changes nothing") {
  const std::string large(100'000, 'x');
  bus.connect("writer").publish("news.a", large);
  back_up();
  bus.connect("writer").publish("news.a", "later");
  CHECK_FAILS("bus_in_use", recovery::restore(bus.directory(), copy));

  std::string code = "bad_backup";
  const auto list = copy / "data/BACKUP";
  SUBCASE("a changed byte") { std::fstream(copy / "data/db/bodies/1").seekp(5) << '!'; }
  SUBCASE("a missing file") { fs::remove(copy / "data/db/CURRENT"); }
  SUBCASE("no list") { fs::remove(list); }
  SUBCASE("half a list") { fs::resize_file(list, 100); }
  SUBCASE("a list that points outside") {
    auto fields = nlohmann::json::parse(read_file(list, SIZE_MAX));
    fields["files"][0]["path"] = "../backup/" + fields["files"][0]["path"].get<std::string>();
    std::ofstream(list) << fields;
  }
  SUBCASE("another bus's") {
    const Office other;
    other.back_up();
    fs::remove_all(copy);
    fs::rename(other.copy, copy);
    code = "no_bus";
  }
  CHECK_FAILS(code, restore());
  bus.start();
  CHECK((history() == Names{large, "later"}));
  CHECK(ask("status").at("epoch") == 1);
}

TEST_CASE_FIXTURE(Office, "the command line backs up, restores on a new machine, warns and resumes") {
  bus.connect("writer").publish("news.a", "kept");
  REQUIRE(cli({"backup", copy}).status == 0);
  CHECK(run({sealbus_program, "audit", "verify", "--dir", copy}).status == 0);
  CHECK(cli({"backup", copy, "--check"}).status == 0);
  bus.stop();
  for (const auto& lost :
       {bus.directory().data(), bus.directory().policy_file(), bus.directory().card_file()})
    fs::remove_all(lost);

  const auto restored = cli({"restore", copy});
  REQUIRE_MESSAGE(restored.status == 0, restored.err);
  CHECK(says(restored.out, "every tag"));
  Process broker({sealbus_program, "serve", "--dir", bus.directory().root});
  broker.await_line("COMMANDS ARE PAUSED");
  CHECK(says(cli({"status"}).out, "COMMANDS ARE PAUSED"));
  CHECK(says(cli({"agent", "show", "reader"}).out, "web"));
  CHECK(cli({"store", "show"}).status == 0);
  CHECK(cli({"policy", "replay", bus.directory().policy_file()}).status == 0);
  CHECK(history() == Names{"kept"});

  check_verifies();
  CHECK(cli({"resume"}).status == 0);
  CHECK(!says(cli({"status"}).out, "PAUSED"));
  CHECK(cli({"resume"}).status == 1);
}
