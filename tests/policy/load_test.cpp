#include "support.hpp"

namespace sealbus::policy::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

std::string all_of(const std::vector<Finding>& findings) {
  std::string text;
  for (const auto& finding : findings)
    text.append(finding.message).append(" ").append(finding.suggestion) += '\n';
  return text;
}

/// Each case is added to a sound policy, and must give one finding, on its own last line, with those words.
void check_findings(bool is_error, const std::vector<std::pair<std::string, std::string>>& cases) {
  const std::string sound = "tools.t.args = {path.under = ['/a'], n.max = 5}\ntools.t.taints = ['web']\n";
  for (const auto& row : cases) {
    const std::string& lines = row.first;
    const auto checked = check_policy(sound + lines);
    INFO(lines.substr(0, 200), " gave ", all_of(checked.findings));
    CHECK((checked.policy == nullptr) == is_error);
    CHECK(has(all_of(checked.findings), row.second));
    CHECK(checked.findings.size() == 1);
    for (const auto& finding : checked.findings) {
      CHECK(finding.line == 3 + std::ranges::count(lines, '\n'));
      CHECK_FALSE(finding.suggestion.empty());
    }
  }
}

TEST_CASE("the research pipeline loads without a finding") {
  const auto checked = check_policy(research_toml());
  REQUIRE(all_of(checked.findings) == "");
  const Policy& policy = *checked.policy;
  CHECK(policy.tags == Tags{"external", "internal", "web"});
  CHECK(policy.role("planner")->requires_session);
  CHECK_FALSE(policy.role("screener")->requires_session);
  CHECK(policy.role("planner")->withhold == Tags{"external", "web"});
  CHECK(policy.role("worker")->memory == Memory::message);
  CHECK(policy.role("frontend")->opens_sessions);
  CHECK(policy.tool("read_file")->idempotent);
  CHECK(policy.tool("write_file")->store == "files");
  CHECK(policy.tool("write_file")->taints.empty());
}

TEST_CASE("keys override their defaults") {
  const auto policy = loaded(R"(
    broker = {listen = "tcp://[::1]:*", max_deliveries = 2}
    roles.r = {memory = "session", requires_session = false}
    tools = {plain = {}, t = {sticky = true, approval_ttl = "1m30s"}})");
  CHECK(policy->listen == "tcp://[::1]:*");
  CHECK(policy->max_deliveries == 2);
  CHECK_FALSE(policy->role("r")->requires_session);
  CHECK(policy->tool("plain")->taints == Tags{"external"});
  CHECK(policy->tool("t")->sticky);
  CHECK(policy->tool("t")->approval_ttl == 90s);
}

TEST_CASE("each mistake has its line and a suggestion") {
  check_findings(
      true, {
                {"[role.r]", "Did you mean 'roles'?"},
                {"[roles.r]\n\npubilsh = []", "Did you mean 'publish'?"},
                {"roles.r = 1", "a table"},
                {"roles.'a b' = {}", "not a usable name"},
                {"roles.r.publish = 'a'", "a list"},
                {"roles.r.publish = ['a.>.b']", "not a topic pattern"},
                {"roles.r.publish = ['sealbus.holds.t']", "broker's own"},
                {"roles.r.types = ['system_command']", "agent_result, user_request"},
                {"roles.r.memory = 'sesion'", "Did you mean 'session'?"},
                {"roles.r.observe = 'true'", "true or false"},
                {"roles.r.taints = ['a b']", "not a name"},
                {"roles.r.executes = ['u']", "no such tool"},
                {"roles.r.tools.u = {}", "no such tool"},
                {"roles.r.tools.t.args.paht = {}", "Did you mean 'path'?"},
                {"roles.r.tools.t.args.path.max = 1", "No value can satisfy both"},
                {"roles.r.tools.t.args.n.min = 6", "No value can satisfy both"},
                {"roles.r = {publish = ['a'], declassify = {tags = ['web'], fields.f.type = 'string'}}",
                 "not closed"},
                {"roles.r = {publish = ['a'], declassify = {tags = ['web'], fields.f = {type = 'integer', "
                 "min = 0}}}",
                 "not closed"},
                {"roles.r = {publish = ['a.*'], declassify = {tags = ['web'], fields.f.type = 'boolean'}}",
                 "no literal topic"},
                {"tools.t.store_key = 'path'", "without a store"},
                {"tools.t.source_arg = 'pth'", "Did you mean 'path'?"},
                {"tools.t.approval_ttl = '1 hour'", "not a length of time"},
                {"tools.t.accepts_when = [{tags = ['web']}]", "both tags and args"},
                {"tools.t.accepts_when = [{tags = ['web'], args.other = {}}]", "not an argument"},
                {"tools.u.args.v.under = ['data']", "not an absolute path"},
                {"tools.u.args.v.under = []", "nothing could pass"},
                {"tools.u.args.v.domains = ['https://a.test/']", "not a host"},
                {"tools.u.args.v.domains = ['a*.test']", "not a host"},
                {"tools.u.args.v.matches = '(?=a)'", "RE2"},
                {R"(tools.u.args.v.matches = "a\.b")", "single quotes"},
                {"tools.u.args.v.min = nan", "finite"},
                {"tools.u.args.v.max_length = 1.0", "whole number"},
                {"tools.u.args.v = {min = 2, max = 1}", "above max"},
                {"tools.u.args.v = {type = 'string', max = 1}", "no one value"},
                {"tools.u.args.v = {one_of = ['read'], approval = ['clik']}", "one_of refuses"},
                {"tools.u.args = {v = {}, V = {}}", "only in case"},
                {"tools.u.args.v" + repeated(".items", 20) + " = {}", "nested too deeply"},
                {"broker.listen = '127.0.0.1:7466'", "tcp://HOST:PORT"},
                {"broker.listen = 'tcp://host:70000'", "tcp://HOST:PORT"},
                {"broker.max_deliveries = 0", "from 1"},
                {"tools.t.taints = []", "each key once"},
                {"# caf\xe9 au lait", "UTF-8"},
                {"a = 1\rb = 2", "lone CR"},
                {"a\u00a0= 1", "no-break space"},
                {repeated("é.", 100'000) + "a = 1", "valid TOML"},
                {"a = " + repeated("[", 100'000), "nested"},
                {repeated("a.", 100'000) + "a = 1", "too many parts"},
                {'[' + repeated("\"=\" . ", 100'000) + "a]", "too many parts"},
            });
}

TEST_CASE("all mistakes are reported at once, in order") {
  const auto denial = load_policy("roles.r.memory = 1\n\ntools.t.egres = true\n", "p.toml").denial();
  CHECK(denial.code == "invalid_policy");
  CHECK(denial.reason ==
        "p.toml:1: roles.r.memory has the wrong type. Write text in quotes.\n"
        "p.toml:3: tools.t.egres is not a known key. No such key belongs here. Did you mean 'egress'?");
}

TEST_CASE("what is valid but suspect gets a warning") {
  const std::string secret = "tools.db.taints = ['pay']\n";
  const std::string out = "tools.out = {egress = true, taints = [], accepts = ['external', 'pay']}\n";
  check_findings(false,
                 {
                     {"roles.r.tools.t.args.path.under = ['/']", "goes beyond"},
                     {"roles.r.tools.t.args.n.accepts = ['web']", "goes beyond"},
                     {"roles.r.withhold = ['wbe']", "Did you mean 'web'?"},
                     {"roles.r.observe = true", "lets through"},
                     {"tools.u.approval = true", "no role approves"},
                     {secret + out + "tools.fetch = {}\nroles.r.tools = {db = {}, fetch = {}, out = {}}",
                      "egress tool out"},
                     {secret + out +
                          "roles.a = {taints = ['external'], publish = ['x.*']}\nroles.r = {subscribe = "
                          "['*.y'], tools = {db = {}, out = {}}}",
                      "egress tool out"},
                     {out + "tools.db = {sensitive = true, taints = []}\nroles.r = {taints = ['external'], "
                            "tools = {db = {}, out = {}}}",
                      "untagged results of db"},
                 });
  const std::string apart =
      "roles.a = {taints = ['external'], publish = ['x']}\n"
      "roles.r = {subscribe = ['x'], withhold = ['external'], tools = {db = {}, out = {}}}";
  CHECK(all_of(check_policy(secret + out + apart).findings) == "");
}

TEST_CASE("a file saved on Windows reads the same, or the error says why not") {
  const auto policy =
      loaded("\xef\xbb\xbfroles.r.tools.t = {}\r\ntools.t.args.v.one_of = ['''\r\na\r\nb''']\r\n");
  expect(*policy, {{passing(R"("a\nb")"), "allowed"}, {passing(R"("a\r\nb")"), "argument_not_allowed"}});
  for (const auto& wide : {"\xff\xfe#\0"s, "\xfe\xff\0#"s, "#\0 \0"s}) {
    CHECK(has(all_of(check_policy(wide).findings), "UTF-16"));
  }
}

TEST_CASE("a scope has budgets") {
  const auto scope =
      load_scope("max_commands = 9\nmax_approvals = 0\ntools = {a.max_calls = 2, b = {}}").or_throw();
  CHECK(scope->max_commands == 9);
  CHECK(scope->max_approvals == 0);
  CHECK(scope->max_calls("a") == 2);
  CHECK_FALSE(scope->max_calls("b"));
}

TEST_CASE("a bad scope is refused without being quoted") {
  const auto policy = loaded(research_toml());
  std::string crowded;
  for (std::size_t n = 0; n <= limits::scope_patterns; ++n) {
    crowded += "tools.browse.args.obey" + std::to_string(n) + ".matches = 'a'\n";
  }
  for (const std::string& text :
       {"obey = 1"s, "obey obey"s, "max_commands = -1"s, "tools.obey = {}"s, "tools.browse.args.obey = {}"s,
        "tools.browse.accepts = ['obey']"s, "tools.browse.args.url.matches = '(obey'"s,
        R"(tools.browse.args.url.matches = '\pL{900}obey')"s, crowded, repeated("a.", 30'000) + "a = 1",
        "a = " + repeated('{' + repeated("a.", 30) + "a = ", 250) + "1" + repeated("}", 250),
        repeated("#", limits::scope_bytes + 1)}) {
    INFO(text.substr(0, 80));
    const auto scope = load_scope(text);
    const auto denial = scope ? check_scope(*policy, **scope).value_or(Denial{}) : scope.denial();
    CHECK(denial.code == "invalid_scope");
    CHECK_FALSE(has(denial.reason + denial.remedy + denial.rule, "obey"));
  }
  CHECK_FALSE(check_scope(*policy, *load_scope("tools.browse.args.depth.max = 1").or_throw()));
}

}  // namespace
}  // namespace sealbus::policy::testing
