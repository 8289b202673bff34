#include "limits/support.hpp"
#include "policy/load.hpp"

using namespace sealbus;
using namespace sealbus::test;

TEST_CASE("a role's limits start from [limits], and those from the defaults") {
  const auto loaded = policy::load_policy(R"(
limits = {payload = "64 KiB", groups = 3, disk_reserve = "20GiB"}
roles.plain = {}
roles.special.limits = {payload = "1MiB", holds = 2}
)",
                                          "test.toml")
                          .or_throw();
  CHECK(loaded->limits.disk_reserve == 20 * 1024 * limits::mib);
  CHECK(loaded->role("plain")->limits.payload == 64 * limits::kib);
  CHECK(loaded->role("plain")->limits.holds == limits::PerAgent{}.holds);
  CHECK(loaded->role("special")->limits.payload == limits::mib);
  CHECK(loaded->role("special")->limits.groups == 3);
}

TEST_CASE("a limit that cannot be kept is a mistake, with its cure") {
  for (const auto& mistake :
       std::vector<std::pair<std::string, std::string>>{{"limits.payload = '17MiB'", "at most 16MiB"},
                                                        {"limits.payload = '5MB'", "KiB, MiB"},
                                                        {"limits.payload = 1000", "KiB, MiB"},
                                                        {"limits.backlog = '1MiB'", "at least 32MiB"},
                                                        {"limits.parents = 257", "at most 256"},
                                                        {"limits.messages_per_second = 0", "from 1"},
                                                        {"limits.conections = 5", "connections"},
                                                        {"roles.a.limits.handshakes = 5", "handshakes"}}) {
    const auto loaded = policy::load_policy(mistake.first, "test.toml");
    REQUIRE_FALSE(loaded);
    CHECK_MESSAGE(loaded.denial().reason.find(mistake.second) != std::string::npos, loaded.denial().reason);
  }
}

TEST_CASE("a role's messages keep to its payload, parents, tags and nesting") {
  Limited bus("payload = '1KiB'\nparents = 1\ntags = 0\nsession_depth = 1");
  auto hog = bus.connect("hog");
  const Ref first = hog.publish("news.a", std::string(1024, 'x'));
  const Ref second = hog.publish("news.a", "", {.parents = {first}});
  const auto rule_of = [&](const std::string& payload, const SendOptions& options) {
    const auto error = error_of([&] { hog.publish("news.a", payload, options); });
    CHECK(error.code() == "too_large");
    return error.denial().rule;
  };
  CHECK(rule_of(std::string(1025, 'x'), {}) == "limits.payload");
  CHECK(rule_of("", {.parents = {first, second}}) == "limits.parents");
  CHECK(rule_of("", {.tags = {"web"}}) == "limits.tags");
  CHECK_FAILS("limit_reached", hog.open_session({.parent = hog.open_session()}));
  CHECK_NOTHROW(bus.other.publish("news.a", std::string(1025, 'x')));
}
