#include "detect/detector.hpp"

#include <doctest/doctest.h>

#include <map>
#include <random>

#include "fleet.hpp"
#include "policy/load.hpp"

namespace sealbus::test {
namespace {

using namespace std::chrono_literals;
using fb::AlertKind;
using Kinds = std::vector<AlertKind>;

struct Lab {
  detect::Act act(std::string_view agent = "ann") {
    return {policy->detection, now, agent, "analyst", Id{1000}};
  }

  void work(int calls, std::string_view agent = "ann") {
    for (int call = 0; call < calls; ++call) detector.note_call(act(agent), {search});
  }
  /// Each day 300 calls at noon, and 5 in every other hour.
  void live(int days) {
    for (int hour = 0; hour < 24 * days; ++hour, now += 1h) work(hour % 24 == 12 ? 300 : 5);
  }
  Kinds found() {
    Kinds kinds;
    for (const auto& finding : detector.take_findings()) kinds.push_back(finding.kind);
    return kinds;
  }
  Kinds deny(std::string_view agent = "ann") {
    detector.note_denial(act(agent));
    return found();
  }

  std::shared_ptr<const policy::Policy> policy = policy::load_policy(fleet_policy, "fleet").or_throw();
  const policy::Tool* search = policy->tool("search");
  detect::Detector detector;
  Time now = fleet_start;
  std::map<std::string, std::string> disk;
  detect::Writer save = [this](std::string_view name, const std::string& row) {
    disk[std::string(name)] = row;
  };
};

TEST_CASE_FIXTURE(Lab, "what is usual at noon is a surge at night, and does not become usual there") {
  live(4);
  now += 12h;
  work(300);
  CHECK(deny().empty());
  now += 15h;
  for (int night = 0; night < 2; ++night, now += 24h) {
    work(300);
    CHECK(found().empty());
    CHECK(deny() == Kinds{AlertKind::surge});
  }
}

TEST_CASE_FIXTURE(Lab, "a denial first and the volume after is a surge too, within the hour") {
  live(4);
  CHECK(deny().empty());
  SUBCASE("within") {
    now += 59min;
    work(300);
    CHECK(found() == Kinds{AlertKind::rise, AlertKind::surge});
  }
  SUBCASE("beyond") {
    now += 60min;
    work(300);
    CHECK(found().empty());
  }
}

TEST_CASE_FIXTURE(Lab, "a busy hour's calls are a surge if each names another resource") {
  std::mt19937_64 keys(1);
  const auto read = [&](int calls, std::uint64_t resources) {
    for (int call = 0; call < calls; ++call) detector.note_call(act(), {search, 1 + keys() % resources});
  };
  for (int hour = 0; hour < 24 * 4; ++hour, now += 1h) read(20, 8);
  read(50, 8);
  CHECK(deny().empty());
  now += 2h;
  read(50, UINT64_MAX);
  CHECK(deny() == Kinds{AlertKind::surge});
}

TEST_CASE_FIXTURE(Lab, "an agent without enough history raises no high alert") {
  work(1, "tried-once");
  live(2);
  work(1000);
  CHECK(deny() == Kinds{AlertKind::rise});
  work(1000, "new");
  CHECK(deny("new").empty());
  now += 48h;
  work(1000, "tried-once");
  CHECK(std::ranges::count(deny("tried-once"), AlertKind::surge) == 0);
}

TEST_CASE_FIXTURE(Lab, "two weak signals are silent, and a third is an alert") {
  const auto usual_minute = [&] {
    detector.note_call(act(), {search, 7});
    detector.note_result(act(), *search, 200ms);
    detector.note_messages(act(), 1, 1);
  };
  for (int minute = 0; minute < 200; ++minute, now += 1min) usual_minute();
  detector.note_call(act(), {search, 8});
  for (int call = 0; call < 3; ++call) detector.note_result(act(), *search, 2s);
  CHECK(found().empty());
  detector.note_messages(act(), 1, 100);
  CHECK(found() == Kinds{AlertKind::signals});
}

TEST_CASE_FIXTURE(Lab, "ten agents may ask for a sensitive resource within the window, and not eleven") {
  const auto ask = [&](int agent) {
    detector.note_call(act(std::to_string(agent)), {policy->tool("read_file"), 7});
  };
  ask(0);
  now += 10min;
  for (int agent = 1; agent <= 10; ++agent) ask(agent);
  CHECK(found().empty());
  ask(11);
  CHECK(found() == Kinds{AlertKind::spread});
}

TEST_CASE_FIXTURE(Lab, "a crash loses nothing older than the stated bound") {
  live(4);
  work(300);
  while (detector.save_due(now + limits::unsaved_profile, save)) {
  }
  detector = {};
  for (const auto& [name, row] : disk) detector.restore(name, row);
  CHECK(deny() == Kinds{AlertKind::surge});
}

TEST_CASE_FIXTURE(Lab, "a profile stays small whatever its agent does") {
  for (std::uint64_t key = 1; key < 3000; ++key, now += key < 300 ? 1h : 1s) {
    detector.note_call(act(), {policy->tool("read_file"), key, Id{key}});
    detector.note_messages(act(), key, UINT32_MAX);
  }
  detector.save_all(save);
  CHECK(disk.at("aann").size() < 24 * limits::kib);
}

TEST_CASE("the count of distinct keys is close, and forgets after an hour") {
  detect::Distinct distinct;
  std::mt19937_64 keys(1);
  for (int count = 0; count < 1000; ++count) distinct.add(100, keys());
  CHECK(distinct.estimate(159) == doctest::Approx(1000).epsilon(0.15));
  CHECK(distinct.estimate(160) == 0);
}

TEST_CASE("a mistake in a threshold is refused") {
  for (const char* text :
       {"detection.surge_factor = 0.5", "detection.signals = 5", "detection.signal_window = '90s'",
        "detection.secret_tags = ['nowhere']", "detection.trust.breach = 101", "tools.t.min_trust = 101",
        "detection.surge = 3"}) {
    CHECK_MESSAGE(!policy::load_policy(text, "test"), text);
  }
}

}  // namespace
}  // namespace sealbus::test
