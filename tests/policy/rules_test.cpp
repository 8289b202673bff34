#include "support.hpp"

namespace sealbus::policy::testing {
namespace {

struct RuleCase {
  std::string rule;
  std::vector<std::string> passes;
  std::vector<std::string> fails;
};

void check_rule(const RuleCase& rule, const std::string& code, const std::string& quote = "") {
  INFO(rule.rule);
  std::vector<Expectation> cases;
  const auto add = [&](const std::vector<std::string>& values, const std::string& expected) {
    for (const auto& value : values) {
      cases.push_back({passing(std::string(quote).append(value).append(quote)), expected});
    }
  };
  add(rule.passes, "allowed");
  add(rule.fails, code);
  expect(*one_rule(rule.rule), cases);
}

TEST_CASE("each key of a rule") {
  const std::vector<RuleCase> cases = {
      {"{}", {"null", "1.5", "[[]]", R"({"a":1,"A":2})"}, {}},
      {"{type = 'integer'}", {"0", "-3"}, {"1.0", "1e2", "\"1\"", "true", "null"}},
      {"{type = 'number'}", {"1", "1.5", "6.02e23"}, {"\"1\""}},
      {"{type = 'boolean'}", {"true", "false"}, {"0", "\"true\""}},
      {"{type = 'string', optional = true}", {"\"\""}, {"null", "[]"}},
      {"{type = 'object'}", {R"({"any":1})"}, {"[]"}},
      {"{one_of = ['a', 1, 2.5, true]}",
       {R"("\u0061")", "1", "2.50", "true"},
       {"\"A\"", "1.0", "\"1\"", "false", "[1]"}},
      {"{min = -1, max = 2.5}", {"-1", "2.5", "0"}, {"-1.01", "3", "\"1\"", "null"}},
      {"{max_length = 2}", {"\"日本\"", "[1,2]"}, {"\"abc\"", "[1,2,3]", "1", "{}"}},
      {"{matches = 'a.c'}", {"\"aéc\""}, {"\"xabc\"", R"("abc\n")", R"("a\nc")", "[\"abc\"]"}},
      {"{items = {max = 1}}", {"[]", "[0,1]"}, {"[0,2]", "1", "[[0]]"}},
      {"{fields = {a.max = 1, b.optional = true}}",
       {R"({"a":1})", R"({"b":[],"a":1})"},
       {R"({"a":2})", "[]"}},
      {"{under = ['/a']}", {}, {"[\"/a\"]", "null"}},
      {"{approval = [true]}", {"false"}, {"\"true\"", "1"}},
  };
  for (const auto& rule : cases) check_rule(rule, "argument_not_allowed");
}

TEST_CASE("nested objects are closed, and a denial names the place") {
  const auto policy = one_rule("{items.fields.n.max = 1}");
  expect(*policy, {{passing(R"([{"n":1,"m":1}])"), "unknown_argument", "tools.t.args.v.items"},
                   {passing("[{}]"), "missing_argument", "tools.t.args.v.items.fields.n"}});
  CHECK(passing(R"([{"n":1},{"n":2}])").under(*policy).why ==
        Denial{"argument_not_allowed", "Argument v[1].n has a value that is not allowed.", "Pass at most 1.",
               "tools.t.args.v.items.fields.n.max"});
}

TEST_CASE("a denial quotes no value, and only plain names") {
  const std::vector<std::array<std::string, 3>> cases = {
      {"{one_of = ['a']}", R"("4711")"},
      {"{max = 1}", "4711"},
      {"{type = 'string'}", "4711"},
      {"{matches = 'a'}", R"("4711")"},
      {"{under = ['/a']}", R"("/4711")"},
      {"{domains = ['a.test']}", R"("https://4711.test/")"},
      {"{}", "47110000000000000000"},
      {"{}", R"({"pin 4711":1,"pin 4711":2})"},
      {"{fields.a = {}}", R"({"a":1,"pin 4711":1})"},
      {"{fields.a = {}}", R"({"a":1,")" + repeated("4711", 9) + R"(":1})"},
      {"{}", R"({"pin 4711":2})", "tools.t.args.v.fields.'pin 4711'.max = 1"},
  };
  for (const auto& [rule, value, scope] : cases) {
    auto attempt = passing(value);
    attempt.scopes = {scope};
    const auto decision = attempt.under(*one_rule(rule));
    const auto words = decision.why.reason + decision.why.remedy + decision.why.rule;
    INFO(words);
    CHECK(decision.outcome == Outcome::denied);
    CHECK_FALSE(has(words, "4711"));
  }
  CHECK(passing(R"({"colour":1})").under(*one_rule("{fields.color = {}}")).why.reason ==
        "Argument v has no field 'colour'.");
}

TEST_CASE("values, arguments, grants and tools can ask for approval") {
  expect(*one_rule("{approval_above = 100}"),
         {{passing("100"), "allowed"}, {passing("100.01"), "held", "tools.t.args.v.approval_above"}});
  expect(*one_rule("{approval = true, optional = true}"),
         {{{"r", "t", "{}"}, "allowed"}, {passing("0"), "held"}});
  expect(*loaded("roles.r.tools.t = {}\ntools.t.approval = true"),
         {{{"r", "t", "{}"}, "held", "tools.t.approval"}});
  expect(*loaded("roles.r.tools.t.approval = true\n[tools.t]"),
         {{{"r", "t", "{}"}, "held", "roles.r.tools.t.approval"}});
}

TEST_CASE("no spelling of a path leaves its root") {
  check_rule({"{under = ['/shared/', '/données']}",
              {"/shared", "/shared/", "//shared///a", "/./shared/./a/.", "/shared/..a/b..", "/shared/a b",
               "/données/é"},
              {"", "shared/a", "./shared", "~/shared", "/", "/shared-old/a", "/sharedx", "/Shared/a",
               "/shared/..", "/shared/../etc", "/shared/a/../b", R"(/shared/\u002e./x)", R"(/shared/..\\x)",
               R"(/shared/a\n/etc)", "/shared/" + repeated("a/", 3000)}},
             "path_not_allowed", "\"");
  check_rule({"{under = ['/']}", {"/", "/a"}, {"a", "/.."}}, "path_not_allowed", "\"");
  const auto many = '[' + repeated("\"/a/b\",", 20'000) + "\"/a\"]";
  expect(*one_rule("{items.under = ['/a']}"), {{passing(many), "invalid_arguments"}});
}

TEST_CASE("a URL passes only if every client would reach an allowed host") {
  const std::vector<RuleCase> cases = {
      {"{domains = ['Good.test']}",
       {"http://good.test", "HTTPS://GOOD.test/A?B=C#D", "https://good.test:443/",
        "https://good.test/größe?q=日本", "https://good.test?u=a@b.test", "https://good.test#@b.test",
        "https://good.test/a%20b/../c"},
       {"",
        "good.test",
        "//good.test",
        "ftp://good.test",
        "https:good.test",
        "https:///good.test",
        " https://good.test",
        "https://a.good.test",
        "https://notgood.test",
        "https://good.test.bad.test",
        "https://good.test.",
        "https://good.test:8443",
        "http://good.test:443",
        "https://good.test:",
        "https://good.test:0443",
        "https://good.test:65979",
        "https://good.test@bad.test",
        "https://u:p@good.test",
        R"(https://good.test\\@bad.test)",
        R"(https://good\t.test)",
        "https://good%2etest",
        "https://ｇood.test",
        "https://good。test",
        R"(https://good.test/\r\nHost: bad.test)",
        "https://good.test/" + repeated("a", 9000)}},
      {"{domains = ['*.good.test']}",
       {"https://a.good.test", "https://a.b.good.test"},
       {"https://good.test", "https://.good.test", "https://a..good.test", "https://agood.test",
        "https://*.good.test"}},
      {"{domains = ['good.test:8443']}", {"https://good.test:8443/"}, {"https://good.test/"}},
      {"{domains = ['127.0.0.1:8080', '[::1]']}",
       {"http://127.0.0.1:8080/", "http://[::1]/"},
       {"http://127.1:8080", "http://0x7f.0.0.1:8080", "http://127.0.0.01:8080", "http://[0::1]/",
        "http://[::1]:81"}},
      {"{domains = ['*']}",
       {"https://any.test/"},
       {"http://localhost", "http://a.localhost", "http://10.0.0.1", "http://1.0x1", "http://[::1]",
        "http://a.test:81"}},
  };
  for (const auto& rule : cases) check_rule(rule, "url_not_allowed", "\"");
}

}  // namespace
}  // namespace sealbus::policy::testing
