// Damage is reported, and salvage keeps the rest.
#include <fstream>
#include <map>

#include "base/text.hpp"
#include "faults/office.hpp"
#include "recovery/files.hpp"
#include "recovery/salvage.hpp"

using namespace sealbus;
using namespace sealbus::test;

namespace {

/// A stopped bus with half of its past in tables and half in the write-ahead log.
struct Damaged : Office {
  Damaged() {
    work();
    bus.restart();
    work();
    ask("key.revoke", {{"name", "boss"}});
    bus.stop();
  }

  void work() {
    auto writer = bus.connect("writer");
    auto reader = bus.connect("reader");
    auto caller = bus.connect("caller");
    auto news = reader.subscribe("news.a", {.group = "desk"});
    const auto payer = serve("pay");
    for (int index = 0; index < 15; ++index) {
      const auto payload = std::to_string(sent.size()) + std::string(index % 10 == 0 ? 40'000 : 6000, '.');
      sent[writer.publish("news.a", payload, {.tags = {"web"}}).id] = payload;
      reader.publish("notes", "", {.parents = {take(news)}});
      caller.call("pay", R"({"n":1})", {.idempotency_key = std::to_string(sent.size())});
    }
  }

  /// The largest file with this in its name, and perhaps in its bytes.
  [[nodiscard]] fs::path file(std::string_view name, std::string_view content = {}) const {
    std::map<std::uintmax_t, fs::path> by_size;
    for (const auto& path : recovery::files_in(database())) {
      if (says(path, name) && says(read_file(database() / path, SIZE_MAX), content))
        by_size[fs::file_size(database() / path)] = database() / path;
    }
    REQUIRE(!by_size.empty());
    return by_size.rbegin()->second;
  }
  static void garble(const fs::path& path, std::uintmax_t percent) {
    std::fstream(path).seekp(static_cast<std::streamoff>(fs::file_size(path) * percent / 100)) << "garbled";
  }
  static void halve(const fs::path& path) { fs::resize_file(path, fs::file_size(path) / 2); }
  static std::map<fs::path, std::string> contents(const fs::path& folder) {
    std::map<fs::path, std::string> all;
    for (const auto& path : recovery::files_in(folder)) all[path] = read_file(folder / path, SIZE_MAX);
    return all;
  }

  /// The broker refuses to start, or stops when it reads the damage.
  void check_reported() const {
    Process broker({sealbus_program, "serve", "--dir", bus.directory().root});
    const Process reader({sealbus_program, "sub", "news.a", "--from", "start", "--as", "historian", "--dir",
                          bus.directory().root});
    const auto end = broker.wait();
    CHECK(end.status == 1);
    CHECK_MESSAGE(says(end.err, "sealbus salvage"), end.err);
  }

  /// Returns how many messages on news were lost, having checked that the report names exactly those.
  std::size_t salvage() {
    const auto before = contents(database());
    const auto report = recovery::salvage(bus.directory()).value();
    CHECK((contents(report.replaced) == before));
    Names kept;
    for (const auto& message : sent) {
      const auto covers = [&](const recovery::Rewind::Loss& loss) {
        return message.first >= loss.first && (loss.end == Id::none || message.first < loss.end);
      };
      if (std::ranges::none_of(report.losses, covers)) kept.push_back(message.second);
    }
    start_rewound();
    CHECK((history() == kept));
    CHECK(ask("status").at("paused") != "");
    const auto note = bus.connect("reader").publish("notes", "");
    CHECK(note.taint == (report.losses.empty() ? Names{"web"} : Names{"external", "web"}));
    CHECK_NOTHROW(ask("trace", {{"id", to_string(note.id)}}));
    CHECK_NOTHROW(ask("policy.replay", {{"text", office_policy}}));
    check_verifies();
    return sent.size() - kept.size();
  }

  std::map<Id, std::string> sent;
};

// Of the tables that name the topic, the log's is the largest. Only the views' has a filter.
constexpr std::string_view in_log_table = "news.a";
constexpr std::string_view in_views_table = "fullfilter.";

}  // namespace

TEST_CASE_FIXTURE(Damaged, "salvage loses no message when only RocksDB's own records are damaged") {
  SUBCASE("a garbled MANIFEST") { garble(file("MANIFEST"), 50); }
  SUBCASE("half a MANIFEST") { halve(file("MANIFEST")); }
  SUBCASE("no MANIFEST") { fs::remove(file("MANIFEST")); }
  SUBCASE("no CURRENT") { fs::remove(file("CURRENT")); }
  SUBCASE("no table of views") { fs::remove(file(".sst", in_views_table)); }
  check_reported();
  CHECK(salvage() == 0);
  CHECK_FAILS("key_refused", bus.connect("boss"));
  CHECK(bus.connect("caller").call("pay", R"({"n":1})", {.idempotency_key = "7"}).payload == "7");
}

TEST_CASE_FIXTURE(Damaged, "salvage keeps what comes after the damage") {
  SUBCASE("the middle of the write-ahead log") { garble(file(".log"), 50); }
  SUBCASE("a block of a table") { garble(file(".sst", in_log_table), 50); }
  SUBCASE("a block of payloads") { garble(file(".sst", std::string(3000, '.')), 50); }
  SUBCASE("a segment") { garble(file("bodies/"), 10); }
  SUBCASE("no segment") { fs::remove(file("bodies/")); }
  check_reported();
  CHECK(salvage() <= 8);
  CHECK_FAILS("key_refused", bus.connect("boss"));
}

TEST_CASE_FIXTURE(Damaged, "salvage says where a log that has lost its end stops") {
  SUBCASE("half a write-ahead log") { halve(file(".log")); }
  SUBCASE("none") { fs::remove(file(".log")); }
  check_reported();
  const auto lost = salvage();
  CHECK(lost > 0);
  CHECK(lost <= 15);
}

TEST_CASE_FIXTURE(Damaged, "salvage does not rebuild a log from which something was erased") {
  REQUIRE(cli({"erase", to_string(sent.begin()->first)}).status == 0);
  fs::remove(database() / "CURRENT");
  const auto before = contents(database());
  CHECK_FAILS("storage_failed", recovery::salvage(bus.directory()));
  CHECK((contents(database()) == before));
}

TEST_CASE_FIXTURE(Damaged, "a garbled last write is damage if it was acknowledged, and else only torn") {
  const auto log = file(".log");
  const auto size = static_cast<std::streamoff>(fs::file_size(log));
  SUBCASE("acknowledged") {
    std::fstream(log).seekp(size - 10) << "garbled";
    check_reported();
    CHECK(salvage() == 0);
  }
  SUBCASE("torn") {
    // A whole record, as its header tells, whose bytes never came.
    std::fstream(log).seekp(size) << std::string_view("\x12\x34\x56\x78\x10\x00\x01", 7)
                                  << std::string(16, 'x');
    for (int start = 0; start < 2; ++start) {
      bus.restart();
      CHECK(history().size() == sent.size());
    }
    CHECK(ask("status").at("epoch") == 1);
  }
}

TEST_CASE_FIXTURE(Damaged, "damage before whole writes is not taken for a torn one, even with no watermark") {
  fs::resize_file(database() / "WATERMARK", 0);
  garble(file(".log"), 20);
  check_reported();
}

TEST_CASE_FIXTURE(Damaged, "the command line leaves whole data alone, and lists what it loses") {
  const auto before = contents(database());
  CHECK(says(cli({"salvage"}).out, "Nothing was changed"));
  CHECK((contents(database()) == before));

  garble(file("bodies/"), 10);
  const auto report = nlohmann::json::parse(cli({"salvage", "--json"}).out);
  CHECK(report.at("epoch") == 2);
  CHECK(report.at("lost").at(0).at("first") == to_string(sent.begin()->first));
}
