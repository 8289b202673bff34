#include <fstream>

#include "bus/news.hpp"
#include "core/core.hpp"
#include "store/database.hpp"

using namespace sealbus;
using namespace sealbus::test;
namespace fs = std::filesystem;

namespace {

/// A closed database whose 100 commits are all still in its write-ahead log.
struct Written {
  Written() {
    store::Database database(directory);
    const auto writer = database.writer();
    for (const auto& key : numbered(100)) {
      for (const auto& file : fs::directory_iterator(directory)) {
        if (file.path().extension() == ".log" && file.path() > log) log = file;
      }
      starts.push_back(fs::file_size(log));
      writer->put(state::Family::log, key, std::string(1000, 'x'));
      writer->commit();
    }
  }

  void overwrite(std::size_t offset, std::string_view bytes) const {
    std::fstream file(log, std::ios::in | std::ios::out | std::ios::binary);
    file.seekp(static_cast<std::streamoff>(offset)) << bytes;
  }

  [[nodiscard]] std::size_t recovered() const {
    store::Database database(directory);
    std::size_t count = 0;
    database.snapshot()->scan(state::Family::log, "0", "a", [&](auto, auto) { return ++count > 0; });
    return count;
  }

  TempDir temp;
  fs::path directory = temp.path() / "db";
  fs::path log;
  /// Where each commit's record begins: a checksum of 4 bytes, then a length of 2.
  std::vector<std::size_t> starts;
};

}  // namespace

TEST_CASE_FIXTURE(Written, "a damaged write-ahead log is refused, not shortened") {
  SUBCASE("a changed byte") { overwrite(starts[10] + 100, "y"); }
  SUBCASE("a changed byte in the last record") { overwrite(starts[99] + 100, "y"); }
  SUBCASE("a zeroed record") { overwrite(starts[10], std::string(64, '\0')); }
  // RocksDB alone takes these for the end of the log.
  SUBCASE("a length that points past the end") { overwrite(starts[98] + 4, "\xff\x3f"); }
  SUBCASE("a zeroed end") { overwrite(starts[98], std::string(fs::file_size(log) - starts[98], '\0')); }
  SUBCASE("a missing end") { fs::resize_file(log, starts[50] + 20); }

  const auto size = fs::file_size(log);
  for (int attempt = 0; attempt < 2; ++attempt) CHECK_FAILS("storage_failed", static_cast<void>(recovered()));
  CHECK(fs::file_size(log) == size);
}

TEST_CASE_FIXTURE(Written, "the loss of a log's end is counted") {
  fs::resize_file(log, starts[50]);
  const auto error = error_of([&] { static_cast<void>(recovered()); });
  CHECK(error.denial().reason.find("last 50 writes") != std::string::npos);
  CHECK(error.denial().remedy.find("sealbus salvage") != std::string::npos);
  fs::remove(directory / "WATERMARK");
  CHECK(recovered() == 50);
}

TEST_CASE_FIXTURE(Written, "a write that a crash cut short is dropped without complaint") {
  overwrite(fs::file_size(log), std::string_view("\x12\x34\x56\x78\xe8\x03\x01torn", 11));
  CHECK(recovered() == 100);
  CHECK(recovered() == 100);
}

TEST_CASE("a second broker leaves a bus's data and port alone") {
  News news;
  CHECK_FAILS("bus_in_use", broker::Broker{news.bus.directory()});
  Bus other(news_policy);
  other.stop();
  std::ofstream(other.directory().policy_file()) << "broker.listen = '" << news.bus.endpoint() << "'";
  CHECK_FAILS("cannot_listen", other.start());
  CHECK(news.history().empty());
}

TEST_CASE("refusals past the quota are counted, even if no other follows") {
  Bus bus(news_policy);
  const auto key = identity::load_key_file(bus.directory().key_file("broker"));
  const TempDir temp;
  store::Database database(temp.path() / "db", store::Database::Durability::scratch);
  const auto writer = database.writer();
  state::State state(*writer);
  const Time start = wall_clock();
  core::Core core(state, key, std::string(news_policy), start);
  for (int count = 0; count < 250; ++count) {
    core.reject({core::LinkId{1}, key.bus.operator_key.id()}, code::malformed("Garbage.", "Stop."), start);
  }
  core.advance(start + 1min);

  std::size_t entries = 0;
  std::size_t total = 0;
  for (Id id = state::entry_after(Id::none); id < state.log.next(); id = state::entry_after(id)) {
    const auto entry = state.log.entry(id).value();
    if (const auto* refused = entry.root<fb::Entry>().event_as_Refused()) {
      ++entries;
      total += 1 + refused->unrecorded();
    }
  }
  CHECK(entries == limits::recorded_refusals_per_minute + 1);
  CHECK(total == 250);
}

TEST_CASE("a large value comes back whole, or is refused") {
  const TempDir temp;
  const auto directory = temp.path() / "db";
  const auto segment = directory / "bodies" / "1";
  const auto value = [](char letter) { return std::string(100'000, letter); };
  const auto store = [&](char letter, bool commits) {
    store::Database database(directory);
    const auto writer = database.writer();
    writer->put(state::Family::bodies, {&letter, 1}, value(letter));
    CHECK(writer->get(state::Family::bodies, {&letter, 1}) == value(letter));
    if (commits) writer->commit();
  };
  const auto load = [&](const char* key) {
    store::Database database(directory);
    return database.snapshot()->get(state::Family::bodies, key);
  };
  store('a', true);
  store('b', false);
  store('c', true);
  REQUIRE(fs::file_size(segment) == 300'000);
  CHECK(load("a") == value('a'));
  CHECK(!load("b"));
  CHECK(load("c") == value('c'));

  SUBCASE("a changed byte") { std::fstream(segment).seekp(250'000) << 'x'; }
  SUBCASE("a missing end") { fs::resize_file(segment, 299'999); }
  SUBCASE("a missing file") { fs::remove(segment); }
  CHECK_FAILS("storage_failed", load("c"));
}
