#include "arguments/references.hpp"
#include "support.hpp"

namespace sealbus::policy::testing {
namespace {

using namespace std::string_literals;

std::string reading(const std::string& json) {
  const auto document = arguments::Document::read(json);
  return document ? "read" : document.denial().code;
}

void check_values(const std::vector<std::string>& values, const std::string& expected) {
  for (const auto& value : values) {
    INFO(printable(value.substr(0, 80)));
    CHECK(reading("{\"v\":" + value + "}") == expected);
  }
}

TEST_CASE("ordinary JSON is read") {
  check_values(
      {"null", " true\r\n", "-0", "9007199254740991", "0.30000000000000004", "1.50000000000000000000",
       "0e-999", R"("\ud83d\ude00")", "{}", repeated("[", 32) + repeated("]", 32)},
      "read");
}

TEST_CASE("JSON that two parsers could read differently is refused") {
  check_values({R"({"a":1,"\u0061":2})",
                "\"\xc3\"",
                "\"\xed\xa0\x80\"",
                R"("\ud800")",
                R"("\udc00")",
                R"("\ud800\u0041")",
                R"("a\u0000b")",
                R"({"a\u0000":1})",
                "\"a\0b\""s,
                "1\0"s,
                "true\0"s,
                "\"a\nb\"",
                "9007199254740992",
                "-9007199254740993",
                "123456789012345678901234567890",
                "1e999",
                "-1e-999",
                "3.0000000000000000001",
                "01",
                "1.",
                ".5",
                "+1",
                "0x1",
                "NaN",
                "nul",
                "nulll",
                "tru",
                "'a'",
                "[1,]",
                "[1 2]",
                "[1}",
                "{",
                "1,",
                "1/**/",
                repeated("[", 33) + repeated("]", 33),
                repeated("[", 100'000),
                '[' + repeated("0,", limits::json_values) + "0]"},
               "invalid_arguments");
  for (const auto& whole : {""s, "[]"s, "\"a\""s, "{}{}"s, "{} x"s, "{}\0"s, "{}}"s, "\xef\xbb\xbf{}"s}) {
    INFO(printable(whole));
    CHECK(reading(whole) == "invalid_arguments");
  }
}

TEST_CASE("a reference is a whole value with one id") {
  check_values({R"({"$ref":7})", R"({"$ref":"07"})", R"({"$ref":""})", R"({"$ref":"#/a"})",
                R"({"$ref":"7","a":1})", R"({"$ref":{"$ref":"7"}})"},
               "bad_reference");
  CHECK(reading(R"({"$ref":"7"})") == "bad_reference");
  CHECK(arguments::referenced_ids(
            R"({"a":[{"$ref":"9"},{"\u0024ref":"7"}],"b":{"$ref":"9"},"c":"{\"$ref\":\"1\"}"})") ==
        std::vector{Id{9}, Id{7}});
  CHECK(arguments::referenced_ids(R"({"a":{"$ref":"9"})").empty());
}

TEST_CASE("resolving changes nothing but the references") {
  std::vector<Message> attached(1);
  attached[0].id = Id{7};
  attached[0].payload = "\"},\n{\"$ref\":\"7\"}é";
  const auto resolved = [&](const std::string& json) {
    const auto result = arguments::resolve_references(json, attached);
    return result ? *result : result.denial().code;
  };
  CHECK(resolved("{ \"a\" : 1.10 }\n") == "{ \"a\" : 1.10 }\n");
  CHECK(resolved(R"({"a":[ { "$ref" : "7" } ,1.10]})") == R"({"a":[ "\"},\n{\"$ref\":\"7\"}é" ,1.10]})");
  CHECK(resolved(R"({"a":{"$ref":"8"}})") == "bad_reference");
  attached[0].payload.assign(limits::mib, 'a');
  CHECK(resolved("{\"a\":[" + repeated(R"({"$ref":"7"},)", 17) + "0]}") == "bad_reference");
}

}  // namespace
}  // namespace sealbus::policy::testing
