// The real broker under load, while it is killed, loses power and runs out of space.
#include <fmt/format.h>

#include <csignal>

#include "faults/failing_disk.hpp"
#include "faults/load.hpp"
#include "faults/office.hpp"
#include "recovery/opened.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

struct Rig {
  /// The first broker makes the data directory, so that its names must survive too.
  void begin(const Launch& launch = {}) {
    bus.stop();
    fs::remove_all(bus.directory().data());
    disk.sync_all();
    start(launch);
    load.emplace(bus);
  }
  void start(const Launch& launch = {}) {
    broker.emplace(Names{sealbus_program, "serve", "--dir", bus.directory().root}, launch);
  }
  /// At some moment of its work, or now and then of its recovery.
  void kill(int cycle) {
    if (cycle % 10 != 9) load->await_progress(cycle);
    std::this_thread::sleep_for(std::chrono::microseconds(chance() % (cycle % 10 == 9 ? 60'000 : 10'000)));
    const auto end = broker->stop(SIGKILL);
    REQUIRE_MESSAGE(end.status == 128 + SIGKILL, end.err);
  }
  void inspect() { load->inspect(bus.directory().data() / "db"); }
  [[nodiscard]] std::string broken() { return fmt::format("{}", fmt::join(load->broken_promises(), "; ")); }

  /// Stops at the first broken promise.
  void cut_power(int rounds, const Names& faults = {}) {
    begin(disk.launch(faults));
    for (int cycle = 0; cycle < rounds; ++cycle) {
      kill(cycle);
      disk.cut_power(cycle % 2 == 1 ? &chance : nullptr);
      if (cycle % 8 == 0) inspect();
      if (!broken().empty()) return;
      start(disk.launch(faults));
    }
  }

  void check_promises() {
    REQUIRE(broken() == "");
    load->finish();
    broker->stop(SIGKILL);
    inspect();
    CHECK(broken() == "");
    MESSAGE(load->summary());
  }

  Bus bus{load_policy};
  FailingDisk disk{bus.directory().root};
  std::mt19937 chance = seeded();
  std::optional<Process> broker;
  std::optional<Load> load;
};

}  // namespace

TEST_CASE_FIXTURE(Rig, "kill -9 loses no message, repeats no command and forgets no exposure") {
  begin();
  for (int cycle = 0; cycle < cycles(200) && broken().empty(); ++cycle) {
    kill(cycle);
    start();
  }
  check_promises();
}

TEST_CASE_FIXTURE(Rig, "nor does a power cut, and none needs an operator") {
  cut_power(cycles(40));
  check_promises();
}

TEST_CASE_FIXTURE(Rig, "the power cuts find a sync that is left out") {
  std::string ending;
  SUBCASE("the write-ahead log's") { ending = ".log"; }
  SUBCASE("a segment's") { ending = "/bodies/1"; }
  SUBCASE("the segments' folder's") { ending = "/bodies"; }
  SUBCASE("the database's folder's") { ending = "/db"; }
  SUBCASE("the data folder's") { ending = "/data"; }
  cut_power(1, {"FAULT_FORGET=" + ending});
  CHECK(broken() != "");
}

TEST_CASE_FIXTURE(Rig, "a broker whose disk fills says so and exits, and recovers once there is space") {
  begin();
  kill(0);
  for (int cycle = 0; cycle < cycles(12); ++cycle) {
    // The smaller ones run out during recovery.
    const auto space = chance() % (cycle % 3 == 2 ? 20'000 : 600'000);
    start(disk.launch({fmt::format("FAULT_SPACE={}", space)}));
    const auto end = broker->wait();
    CHECK(end.status == 1);
    CHECK_MESSAGE(says(end.err, "No space left"), end.err);
    start();
    kill(cycle % 3);
  }
  start();
  check_promises();
}

TEST_CASE_FIXTURE(Office, "a backup that loses power is whole or is refused") {
  const std::string large(100'000, 'x');
  bus.connect("writer").publish("news.a", large);
  const FailingDisk disk(elsewhere.path());
  int cuts = 0;
  for (int sync = 1;; sync += 7, ++cuts) {
    fs::remove_all(copy);
    disk.sync_all();
    const auto end = cli({"backup", copy}, disk.launch({fmt::format("FAULT_DIE_AT={}", sync)}));
    disk.cut_power();
    if (end.status == 0) break;
    REQUIRE(end.status == 128 + SIGKILL);
    if (fs::exists(copy / "data")) {
      recovery::check_files(copy, recovery::Backup::load(copy));
    } else {
      CHECK_FAILS("bad_backup", recovery::Backup::load(copy));
    }
  }
  CHECK(cuts > 3);
  loses_data = true;
  restore();
  CHECK((history() == Names{large}));
}

TEST_CASE_FIXTURE(Office, "a restore that loses power leaves the old bus or the new, and the old data") {
  bus.connect("writer").publish("news.a", "backed up");
  back_up();
  const Id later = bus.connect("writer").publish("news.a", "later").id;
  bus.stop();
  const TempDir before;
  fs::copy(bus.directory().data(), before.path(), fs::copy_options::recursive);
  const FailingDisk disk(bus.directory().root);
  const auto finishes = [&](int sync) {
    fs::remove_all(bus.directory().data());
    fs::copy(before.path(), bus.directory().data(), fs::copy_options::recursive);
    disk.sync_all();
    const auto end = cli({"restore", copy}, disk.launch({fmt::format("FAULT_DIE_AT={}", sync)}));
    disk.cut_power();

    const bool is_restored = recovery::Opened(database()).state.views.epoch.find() != nullptr;
    if (end.status != 128 + SIGKILL) REQUIRE_MESSAGE(is_restored, end.err);
    auto old = database();
    for (const auto& folder : fs::directory_iterator(bus.directory().data())) {
      if (is_restored && says(folder.path().filename(), "replaced")) old = folder;
    }
    CHECK(recovery::Opened(old).state.log.message(later));
    return end.status == 0;
  };
  // Halving the distance tries the last few syncs, where the databases change places, most closely.
  int dies = 1;
  int ends = 256;
  REQUIRE(finishes(ends));
  while (ends - dies > 1) {
    const int middle = (dies + ends) / 2;
    (finishes(middle) ? ends : dies) = middle;
  }
  for (int sync = dies - 3; sync <= dies; ++sync) finishes(sync);
}
