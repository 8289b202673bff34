#include "base/names.hpp"
#include "support.hpp"

namespace sealbus::policy::testing {
namespace {

using namespace std::chrono_literals;

TEST_CASE("names, topics and patterns") {
  struct Case {
    std::string text;
    bool name, topic, pattern;
  };
  const std::vector<Case> cases = {{"a.b-c_1", true, true, true},
                                   {"-a", false, true, true},
                                   {"отчёт.日本", false, true, true},
                                   {"a/b", false, true, true},
                                   {repeated("a", 65), false, true, true},
                                   {"a.*.>", false, false, true},
                                   {""},
                                   {"a..b"},
                                   {".a"},
                                   {"a."},
                                   {"a b"},
                                   {"a*"},
                                   {">.a"},
                                   {"a\n"},
                                   {"\xff"},
                                   {repeated("a", 256)}};
  for (const auto& row : cases) {
    INFO(printable(row.text));
    CHECK(std::tuple(is_name(row.text), is_topic(row.text), is_pattern(row.text)) ==
          std::tuple(row.name, row.topic, row.pattern));
  }
}

TEST_CASE("a pattern covers what it wholly matches") {
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"a.>", "a.b.c", true},  {"a.>", "a.*", true},  {"a.*", "a.*", true},
      {">", "a.>", true},      {"a.>", "a", false},   {"a.*", "a.>", false},
      {"a.*", "a.b.c", false}, {"a.b", "a.*", false}, {"a", "ab", false}};
  for (const auto& row : cases) {
    INFO(std::get<0>(row), " over ", std::get<1>(row));
    CHECK(covers(std::get<0>(row), std::get<1>(row)) == std::get<2>(row));
  }
}

TEST_CASE("printable text keeps scripts and escapes the rest") {
  CHECK(printable("é 日本 😀") == "é 日本 😀");
  CHECK(printable("a\n\x1b\x7f\u009b\u200b") == R"(a\n\x1b\x7f\u009b\u200b)");
  CHECK(printable("\xe6\x97z\xc0\x80") == R"(\xe6\x97z\xc0\x80)");
}

TEST_CASE("durations and times") {
  CHECK(parse_duration("1h30m250ms") == 90min + 250ms);
  CHECK(parse_duration("0") == 0s);
  for (const std::string bad : {"", "5", "s", "-5s", "1.5s", "5 s", "5w", "40000d", "99999999999s"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_duration(bad));
  }
  CHECK(format_duration(25h + 1ms) == "1d1h1ms");
  CHECK(format_time(Time(24h + 5ms)) == "1970-01-02T00:00:00.005Z");
}

}  // namespace
}  // namespace sealbus::policy::testing
